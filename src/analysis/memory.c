#include "analysis/memory.h"

#include "analysis/view.h"
#include "base/text.h"
#include "decode/counters.h"
#include "decode/layouts.h"
#include "decode/memory_samples.h"
#include "model/known_counters.h"

static struct value known_bytes(uint64_t bytes)
{
    return bytes ? value_integer((int64_t)bytes) : value_none();
}

static void add_summary(const struct memory_facts *facts, struct report *report)
{
    const struct memory_use *use = &facts->use;
    const struct {
        const char *key, *title;
        uint64_t bytes;
    } fields[] = {
        {"cgroup_bytes", "Its cgroup uses", use->group_bytes},
        {"limit_bytes", "Cgroup's limit", facts->limit_bytes},
        {"resident_bytes", "Process resident", memory_use_resident(use)},
        {"swapped_bytes", "Swapped out", use->swapped_bytes},
        {"gc_used_bytes", "GC heap used", facts->gc_used_bytes},
        {"gc_committed_bytes", "GC heap committed", use->gc_committed_bytes},
        {"gc_limit_bytes", "GC's limit", facts->gc_limit_bytes},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        report_add_field(report, fields[i].key, fields[i].title, UNIT_BYTES, known_bytes(fields[i].bytes));
}

static void add_parts(const struct memory_facts *facts, struct report *report)
{
    enum { BYTES = 2, MEANING = 4, COURSE };
    static const struct column columns[] = {
        {"part", NULL, UNIT_TEXT, ROLE_KEY},
        {"name", "Part"},
        [BYTES] = {"bytes", "Resident", UNIT_BYTES, ROLE_RATIO},
        {"percent", "Share", UNIT_PERCENT, ROLE_RATIO},
        [MEANING] = {"meaning", "What it is"},
        [COURSE] = {"max_bytes", "Peak", UNIT_BYTES, ROLE_RATIO},
        {"trend", "Trend"},
        {"sparkline", "Over time"},
    };
    struct table *table = report_add_table(report, "parts", facts->courses ? "At the end" : "Where it goes", columns,
                                           facts->courses ? COUNT_OF(columns) : COURSE);
    if (facts->courses)
        table->columns[MEANING].title = NULL;
    int count = facts->use.group_bytes ? MEMORY_PARTS : MEMORY_TMPFS;
    double total = 0;
    for (int part = 0; part < count; part++)
        total += (double)facts->use.parts[part];
    for (int part = 0; part < count; part++) {
        const struct memory_part_name *name = &memory_part_names[part];
        const struct series *course = facts->courses ? &facts->courses[part] : &(struct series){0};
        SCOPED(buffer) struct buffer sparkline = {0};
        series_put_sparkline(course, &sparkline);
        TABLE_ADD(table, value_text(name->key), value_text(name->title), value_integer((int64_t)facts->use.parts[part]),
                  value_percent((double)facts->use.parts[part], total), value_text(name->meaning),
                  value_number(course->max), value_text(series_trend(course)), value_text(buffer_text(&sparkline)));
    }
    table_sort(table, BYTES);
}

struct report *memory_report(const struct memory_facts *facts)
{
    struct report *report = report_create("memory", "Memory");
    add_summary(facts, report);
    add_parts(facts, report);
    if (!facts->use.group_bytes)
        report_warn(report, "no-cgroup",
                    "the process has no cgroup that accounts for memory, or that cannot be read "
                    "from here, so tmpfs and the page cache are left out");
    return report;
}

struct memory_view {
    struct trace *trace;
    struct counter_decoder decoder;
    struct memory_facts facts;
    struct series courses[MEMORY_PARTS];
};

static void on_reading(void *context, const struct reading *reading)
{
    if (text_equal(reading->provider, RUNTIME_COUNTERS) && text_equal(reading->name, "gc-heap-size"))
        ((struct memory_view *)context)->facts.gc_used_bytes = reading_megabytes(reading);
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_MEMORY || (text_equal(type->provider, RUNTIME_COUNTERS) && counter_decoder_wants(type));
}

static void on_event(void *context, const struct event *event)
{
    struct memory_view *view = context;
    if (!selection_holds(&view->trace->selection, event->time_ns))
        return;
    if (event->type->known != EVENT_MEMORY) {
        counter_decoder_take(&view->decoder, event);
        return;
    }
    view->facts.use = memory_use_decode(event);
    for (int part = 0; part < MEMORY_PARTS; part++)
        series_add(&view->courses[part], event->time_ns, (double)view->facts.use.parts[part]);
}

static void *start(struct trace *trace, const struct view_options *options)
{
    (void)options;
    struct memory_view *view = NEW(struct memory_view);
    *view = (struct memory_view){trace, {{view, on_reading}}, {.courses = view->courses}};
    trace_listen(trace, &(struct listener){view, wants, on_event});
    return view;
}

static struct report *finish(void *state)
{
    struct memory_view *view = state;
    view->facts.limit_bytes = view->trace->recording.memory_limit;
    if (view->courses[0].count)
        return memory_report(&view->facts);
    struct report *report = report_create("memory", "Memory");
    report_warn(report, WARNING_NOT_RECORDED,
                "only a recording that clrlens has made of a process that it could see holds its memory. For a running "
                "process, use `clrlens report -p PID memory`");
    return report;
}

static void destroy(void *state)
{
    counter_decoder_deinit(&((struct memory_view *)state)->decoder);
    free(state);
}

const struct view memory_view = {
    "memory",        "why a process or its container uses more than its heap; also with -p PID in place of FILE",
    VIEW_TIME_RANGE, start,
    finish,          .destroy = destroy,
};
