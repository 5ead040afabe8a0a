// The view `events`: every event, in time order, with its fields. They wait in a spool, undecoded, until they are
// shown.
#include "analysis/event_filter.h"
#include "analysis/redaction.h"
#include "base/spool.h"
#include "base/text.h"
#include "decode/layouts.h"
#include "model/payload.h"

// Followed by the payload.
struct spooled_event {
    int64_t time_ns;
    uint64_t thread;
    uint32_t type, payload_size;
    struct guid activity;
    uint64_t process;
    uint64_t ordinal; // among those of its type, in a sample
};

// A sample has every nth event of a type, where n is the least power of two that leaves no more than this many.
// It is in the file's order, because the page can sort a few thousand for far less than it costs to sort them all.
enum { SAMPLED_PER_TYPE = 64 };

struct events {
    const struct trace *trace;
    const struct view_options *options;
    struct spool spool;
    struct spool_reader reader;
    uint64_t count;
    struct map threads;      // how many events each has
    ARRAY(uint64_t) by_type; // likewise, for a sample
    struct buffer record, activity;
};

static bool wants(void *context, const struct event_type *type)
{
    return event_filter_passes(((struct events *)context)->options, type);
}

static bool is_sample(const struct events *view)
{
    return view->options->page_of == &overview;
}

// It only grows with the count, so what the end keeps has not been passed over before.
static uint64_t stride_for(uint64_t count)
{
    uint64_t stride = 1;
    while (count > stride * SAMPLED_PER_TYPE)
        stride *= 2;
    return stride;
}

static void on_event(void *context, const struct event *event)
{
    struct events *view = context;
    if (!selection_holds(&view->trace->selection, event->time_ns))
        return;
    uint64_t ordinal = 0;
    if (is_sample(view)) {
        view->count++;
        if (text_equal(event->type->provider, RUNDOWN_PROVIDER))
            return;
        ordinal = (*array_at(&view->by_type, event->type->index))++;
        if (ordinal % stride_for(ordinal + 1))
            return;
    } else if (view->options->threads.count) {
        // A thread's name may come after its events, so --thread is applied to the spool.
        ++*map_at(&view->threads, event->thread);
    } else if (view->count++ >= view->options->row_limit) {
        return;
    }
    struct spooled_event head = {
        event->time_ns, event->thread, event->type->index, event->payload_size, event->activity,
        event->process, ordinal};
    view->record.size = 0;
    buffer_put(&view->record, &head, sizeof head);
    buffer_put(&view->record, event->payload, event->payload_size);
    spool_add(&view->spool, 0, view->record.data, view->record.size);
}

// A sample passes over nearly every batch.
static void on_batch(void *context, const struct event *events, size_t count)
{
    struct events *view = context;
    uint64_t *ordinal = array_at(&view->by_type, events->type->index), stride = stride_for(*ordinal + 1);
    bool has_no_nth = *ordinal % stride && *ordinal % stride + count <= stride;
    if (has_no_nth && selection_is_everything(&view->trace->selection)) {
        view->count += count;
        *ordinal += count;
        return;
    }
    for (size_t i = 0; i < count; i++)
        on_event(view, &events[i]);
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct events *view = NEW(struct events);
    view->trace = trace;
    view->options = options;
    view->reader.spool = &view->spool;
    trace_listen(trace, &(struct listener){view, wants, on_event, .ordered = !is_sample(view), .any_process = true,
                                           .batch = on_batch});
    return view;
}

static const struct column columns[] = {
    {"time_ms", "Time", UNIT_TIME_MS}, {"thread", "Thread", UNIT_ID}, {"provider", "Provider", UNIT_TEXT},
    {"name", "Event", UNIT_TEXT},      {"id", NULL, UNIT_ID},         {"activity", NULL, UNIT_TEXT},
    {"fields", "Fields", UNIT_TEXT},   {"pid", NULL, UNIT_ID},
};

// Only a trace that can hold several processes has the last.
static size_t column_count(const struct trace *trace)
{
    return COUNT_OF(columns) - !trace->processes.all.count;
}

static bool next_event(struct events *view, struct spooled_event *head, const uint8_t **payload)
{
    for (struct cursor *c; (c = spool_reader_next(&view->reader)) && cursor_left(c) >= sizeof *head;) {
        memcpy(head, c->at, sizeof *head);
        cursor_skip(c, sizeof *head);
        *payload = cursor_take(c, head->payload_size);
        if (is_sample(view) ? head->ordinal % stride_for(view->by_type.items[head->type]) == 0
                            : view_selects_thread(view->options, view->trace, head->thread))
            return true;
    }
    return false;
}

static bool next_row(void *context, struct value *row)
{
    struct events *view = context;
    struct spooled_event head;
    const uint8_t *payload;
    if (!next_event(view, &head, &payload))
        return false;
    const struct event_type *type = view->trace->types.items[head.type].type;
    struct event event = {type, .payload = payload, .payload_size = head.payload_size};

    view->record.size = view->activity.size = 0;
    (view->options->redact ? redaction_put_fields : payload_json)(&event, &(struct json){.out = &view->record});
    if (memcmp(&head.activity, &(struct guid){0}, sizeof head.activity) != 0)
        guid_put(&view->activity, &head.activity);
    const struct value values[COUNT_OF(columns)] = {
        value_ms(head.time_ns),
        value_integer((int64_t)head.thread),
        value_text(type->provider),
        value_text(type->name),
        value_integer(type->id),
        value_text(view->activity.size ? buffer_text(&view->activity) : NULL),
        value_json(buffer_text(&view->record)),
        value_integer((int64_t)head.process)};
    memcpy(row, values, column_count(view->trace) * sizeof *values);
    return true;
}

static struct report *finish(void *state)
{
    struct events *view = state;
    struct report *report = report_create("events", NULL);
    size_t position = 0;
    for (struct map_slot thread; map_next(&view->threads, &position, &thread);)
        view->count += view_selects_thread(view->options, view->trace, thread.key) ? thread.value : 0;
    view_warn_of_threads(view->options, view->trace, &view->threads, report);
    report_add_field(report, "events", "Events", UNIT_COUNT, value_integer((int64_t)view->count));
    struct table *table = report_add_table(report, "events", "", columns, column_count(view->trace));
    table->next_row = next_row;
    table->context = view;
    table->row_count = view->count;
    size_t sampled = 0;
    array_each (count, &view->by_type)
        sampled += (*count + stride_for(*count) - 1) / stride_for(*count);
    table_limit(table, is_sample(view) ? sampled : view->options->row_limit);
    if (is_sample(view) && sampled < view->count)
        table->title = "An even sample of each kind, without the rundown";
    event_filter_warn(view->options, view->trace, report);
    return report;
}

static struct error *check(void *state)
{
    return spool_check(&((struct events *)state)->spool);
}

static void destroy(void *state)
{
    struct events *view = state;
    spool_reader_deinit(&view->reader);
    spool_deinit(&view->spool);
    map_deinit(&view->threads);
    array_deinit(&view->by_type);
    buffer_deinit(&view->record);
    buffer_deinit(&view->activity);
    free(view);
}

const struct view events_view = {
    "events",
    "every event with its fields, in time order",
    VIEW_EVENT_FILTERS | VIEW_TIME_RANGE | VIEW_THREADS,
    start,
    finish,
    check,
    destroy,
};
