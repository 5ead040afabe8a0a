#include "decode/operations.h"

#include <xxhash.h>

#include "base/text.h"
#include "base/units.h"
#include "decode/cpu_samples.h"
#include "decode/keywords.h"
#include "decode/layouts.h"
#include "decode/open_operations.h"
#include "decode/operation_events.h"
#include "decode/runtime_threads.h"
#include "decode/thread_history.h"

struct lock_wait {
    uint64_t thread;
    struct tracked *within; // held, or NULL
    int64_t start_ns;
};

struct operations {
    struct trace *trace;
    struct open_operations open;
    struct operation_reader reader;
    struct operation_totals totals;
    struct thread_history history; // each stint holds its task, a `struct tracked`
    ARRAY(struct lock_wait) lock_waits;
    struct map lock_wait_numbers; // thread -> index + 1
    uint64_t pausing_thread;
    int64_t gaps_ns; // between merged recordings
    bool follows_threads;
    bool measures[PART_COUNT];
};

void operations_hold(const struct operation *operation)
{
    if (operation)
        tracked_of(operation)->holders++;
}

void operations_release(struct operations *operations, const struct operation *operation)
{
    open_operations_release(&operations->open, tracked_of(operation));
}

const char *operations_name(struct operations *operations, const struct operation *operation)
{
    if (!operation->name)
        open_operations_name(&operations->open, tracked_of(operation), NULL);
    return operation->name;
}

static void forget_stint(void *operations, void *tracked)
{
    operations_release(operations, tracked);
}

static struct tracked *innermost(const struct operations *operations, const struct guid *activity)
{
    struct activity_path path;
    activity_path_read(activity, &path);
    return open_operations_innermost(&operations->open, &path);
}

static void set_stint(struct operations *operations, uint64_t thread, struct tracked *tracked, bool is_held)
{
    if (!operations->totals.is_followed)
        return;
    if (tracked)
        tracked->holders++;
    thread_history_add(&operations->history, thread, (struct stint){operations->open.clock.now_ns, tracked, is_held});
}

static const char *said(struct operations *operations, enum operation_text text)
{
    return operation_reader_text(&operations->reader, text);
}

static void take_notes(struct operations *operations, struct tracked *tracked, const struct operation_event *notes)
{
    struct operation *operation = &tracked->operation;
    const char *title = said(operations, operation->kind <= OPERATION_CALL ? SAYS_METHOD : SAYS_NAME);
    if (*title) {
        free(tracked->title);
        tracked->title = xstrdup(title);
    }
    if (notes->has_routed && !tracked->is_routed) { // an error page is routed too, later
        tracked->is_routed = true;
        open_operations_name(&operations->open, tracked, said(operations, SAYS_ROUTE_VALUES));
    }
    if (*said(operations, SAYS_DETAIL) && !operation->detail)
        operation->detail = xstrdup(said(operations, SAYS_DETAIL));
    if (*said(operations, SAYS_QUERY) && operation->detail) {
        AUTO_FREE char *path = (char *)operation->detail;
        operation->detail = xasprintf("%.*s%s", (int)strcspn(path, "?"), path, said(operations, SAYS_QUERY));
    }
    if (*said(operations, SAYS_DATABASE))
        operation->database = operation_names_keep(&operations->open.names, said(operations, SAYS_DATABASE));
    const char *trace_id = said(operations, SAYS_TRACE_ID);
    if (strlen(trace_id) == TRACE_ID_LENGTH && trace_id[strspn(trace_id, "0")])
        memcpy(operation->trace_id, trace_id, sizeof operation->trace_id);
    operation->status = notes->status ? notes->status : operation->status;
    operation->failed |= notes->failed;
}

// What a Start and its Stop have in common, or 0. An id of their own comes first: the runtime takes a second command
// that one method starts without awaiting the first for the end of that one.
static uint64_t pair_key(struct operations *operations, const struct activity_path *path)
{
    const char *id = said(operations, SAYS_ID), *source = said(operations, SAYS_SOURCE);
    if (!*id && !path->depth)
        return 0;
    return XXH3_64bits_withSeed(source, strlen(source), *id ? XXH3_64bits(id, strlen(id)) : activity_path_key(path));
}

static struct tracked *begin(struct operations *operations, const struct event *event,
                             const struct operation_event *start, const struct activity_path *path)
{
    struct open_operations *open = &operations->open;
    struct tracked *outer = open_operations_innermost(open, path);
    const char *source = operation_names_keep(&open->names, said(operations, SAYS_SOURCE));
    bool has_own_path = start->step == STEP_START && (!outer || outer->path_key != activity_path_key(path));
    struct tracked model = {
        .operation = {.kind = start->kind,
                      .parent = outer && start->kind != OPERATION_REQUEST ? &outer->operation : NULL,
                      .source = source,
                      .database = "",
                      .thread = event->thread,
                      .stack = start->kind == OPERATION_COMMAND ? trace_stack(operations->trace, event) : 0},
        .pair_key = pair_key(operations, path),
        .path_key = has_own_path ? activity_path_key(path) : 0,
        .is_span = start->is_span,
        .is_inner = start->kind == OPERATION_COMMAND && outer && outer->operation.source != source &&
                    text_equal(outer->operation.source, SOURCE_ENTITY_FRAMEWORK),
    };
    operations->totals.begun[start->kind] += !model.is_inner;
    operations->measures[PART_DATABASE] |= start->kind == OPERATION_COMMAND;
    operations->measures[PART_CALL] |= start->kind == OPERATION_CALL;
    return open_operations_begin(open, &model);
}

static void on_start(struct operations *operations, const struct event *event, const struct operation_event *start,
                     const struct activity_path *path)
{
    if (!pair_key(operations, path)) {
        operations->totals.without_ids++;
        return;
    }
    struct tracked *tracked = begin(operations, event, start, path);
    take_notes(operations, tracked, start);
    if (start->kind == OPERATION_ACTIVITY)
        open_operations_name(&operations->open, tracked, NULL);
    if (tracked->path_key) // the thread was given its id just before we knew what that stands for
        set_stint(operations, event->thread, tracked, false);
}

static void on_stop(struct operations *operations, const struct event *event, const struct operation_event *stop,
                    const struct activity_path *path)
{
    struct tracked *tracked = open_operations_paired(&operations->open, pair_key(operations, path));

    // To the runtime, all spans are one kind of activity. One that ends outside the async method that began it, as
    // Npgsql's do, ends the span around it instead.
    struct tracked *ended = stop->is_span ? open_operations_innermost(&operations->open, path) : NULL;
    if (ended && ended != tracked && ended->is_span && ended->path_key == activity_path_key(path))
        ended->operation.lost_track = true;

    if (!tracked && stop->duration_ns && pair_key(operations, path)) { // someone recorded the stops alone
        tracked = begin(operations, event, stop, path);
        tracked->operation.start_ns -= stop->duration_ns;
    }
    if (!tracked)
        return;
    take_notes(operations, tracked, stop);
    tracked->operation.finished = true;
    open_operations_end(&operations->open, tracked);
}

static void on_note(struct operations *operations, const struct operation_event *note, const struct activity_path *path)
{
    struct tracked *tracked = open_operations_innermost(&operations->open, path);
    while (tracked && tracked->operation.kind != note->kind)
        tracked = tracked_of(tracked->operation.parent);
    if (tracked)
        take_notes(operations, tracked, note);
}

static void on_operation_event(void *context, const struct event *event)
{
    struct operations *operations = context;
    operation_clock_advance(&operations->open.clock, event->time_ns);
    struct operation_event read = operation_reader_read(&operations->reader, event);
    struct activity_path path;
    activity_path_read(&event->activity, &path);
    if (read.step == STEP_START)
        on_start(operations, event, &read, &path);
    else if (read.step == STEP_STOP)
        on_stop(operations, event, &read, &path);
    else if (read.step == STEP_NOTE)
        on_note(operations, &read, &path);
}

static void on_switch(void *context, const struct event *event)
{
    struct operations *operations = context;
    struct cursor c = event_payload(event);
    const struct guid *activity = (const struct guid *)cursor_take(&c, sizeof *activity);
    if (!activity)
        return;
    operations->totals.is_followed = true;
    if (!event->sorted) // a sample must not come before the switches that precede it
        trace_order_everything(operations->trace);
    operation_clock_advance(&operations->open.clock, event->time_ns);
    set_stint(operations, event->thread, innermost(operations, activity), false);
}

static void end_lock_wait(struct operations *operations, uint64_t thread)
{
    uint64_t number = map_remove(&operations->lock_wait_numbers, thread);
    if (!number)
        return;
    struct lock_wait *waits = operations->lock_waits.items, ended = waits[number - 1];
    if (number < operations->lock_waits.count--) {
        waits[number - 1] = waits[operations->lock_waits.count];
        *map_at(&operations->lock_wait_numbers, waits[number - 1].thread) = number;
    }
    if (!ended.within && selection_holds(&operations->trace->selection, ended.start_ns))
        operations->totals.outside_ns[PART_LOCK] += operations->open.clock.now_ns - ended.start_ns;
    open_operations_wait(&operations->open, ended.within, PART_LOCK, -1);
    open_operations_release(&operations->open, ended.within);
}

static void begin_lock_wait(struct operations *operations, uint64_t thread, struct tracked *within)
{
    end_lock_wait(operations, thread); // whose end was lost
    operations_hold(within ? &within->operation : NULL);
    *array_push(&operations->lock_waits) = (struct lock_wait){thread, within, operations->open.clock.now_ns};
    *map_at(&operations->lock_wait_numbers, thread) = operations->lock_waits.count;
    open_operations_wait(&operations->open, within, PART_LOCK, +1);
}

// The runtime's sampler suspends it too.
static bool is_samplers(const struct operations *operations, const struct event *event)
{
    if (event->type->known == EVENT_RESTART_END)
        return !operations->open.clock.is_paused || event->thread != operations->pausing_thread;
    return event->type->known == EVENT_SUSPEND_BEGIN && !suspension_is_for_gc(event);
}

// The runtime's own events carry the activity id of their thread.
static void on_hold_up(void *context, const struct event *event)
{
    struct operations *operations = context;
    struct operation_clock *clock = &operations->open.clock;
    uint32_t known = event->type->known;
    if (is_samplers(operations, event))
        return;
    operation_clock_advance(clock, event->time_ns);
    struct tracked *within = innermost(operations, &event->activity);
    if (known == EVENT_CONTENTION_START) {
        operations->measures[PART_LOCK] = true;
        begin_lock_wait(operations, event->thread, within);
    } else if (known == EVENT_CONTENTION_STOP) {
        end_lock_wait(operations, event->thread);
    } else {
        operations->measures[PART_GC] = true;
        clock->is_paused = known == EVENT_SUSPEND_BEGIN;
        operations->pausing_thread = event->thread;
    }
    set_stint(operations, event->thread, within, known == EVENT_CONTENTION_START || known == EVENT_SUSPEND_BEGIN);
}

static void end_recording(void *context)
{
    struct operations *operations = context;
    const struct trace *trace = operations->trace;
    if (!trace->recording.tool)
        operation_clock_advance(&operations->open.clock, trace_live_end_ns(trace));
    int64_t until_now_ns = selection_duration_ns(&trace->selection, operations->open.clock.now_ns);
    operations->totals.duration_ns = until_now_ns - operations->gaps_ns;
    operations->gaps_ns += selection_duration_ns(&trace->selection, trace->end_ns) - until_now_ns;
    while (operations->lock_waits.count)
        end_lock_wait(operations, operations->lock_waits.items[0].thread);
    open_operations_end_all(&operations->open);
    operations->open.clock.is_paused = false;
}

// Our own recordings say what was on, so there a part may be a true zero.
static void on_recording_started(void *context, const struct event *event)
{
    struct operations *operations = context;
    SCOPED(recording) struct recording recording = {0};
    recording_note(&recording, event);
    bool *measures = operations->measures, has_requests = recording_has_profile(&recording, "requests");
    measures[PART_GC] |= recording_covers(&recording, RUNTIME_PROVIDER, KEYWORD_GC, LEVEL_INFORMATIONAL) == COVERAGE_ON;
    measures[PART_LOCK] |=
        recording_covers(&recording, RUNTIME_PROVIDER, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL) == COVERAGE_ON;
    measures[PART_DATABASE] |= has_requests || recording_has_profile(&recording, "database");
    measures[PART_CALL] |= has_requests;
    measures[PART_CPU] |= has_requests;
}

// Our recordings take the process's accounts each second, and as they stop. The listing of methods that follows may
// take seconds, in which a request that has long ended would seem to run on.
static void on_heartbeat(void *context, const struct event *event)
{
    operation_clock_advance(&((struct operations *)context)->open.clock, event->time_ns);
}

static bool wants_heartbeat(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_RESOURCES;
}

static bool wants_recording_started(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_RECORDING_STARTED;
}

static bool wants_operation_event(void *context, const struct event_type *type)
{
    return operation_reader_wants(&((struct operations *)context)->reader, type);
}

static bool wants_switch(void *context, const struct event_type *type)
{
    return ((struct operations *)context)->follows_threads && text_equal(type->name, "SetActivityId") &&
           text_equal(type->provider, TASKS_PROVIDER);
}

static bool wants_hold_up(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_CONTENTION_START || type->known == EVENT_CONTENTION_STOP ||
           type->known == EVENT_SUSPEND_BEGIN || type->known == EVENT_RESTART_END;
}

void operations_finish(struct operations *operations)
{
    end_recording(operations);
    thread_history_deinit(&operations->history);
}

static void destroy(void *context)
{
    struct operations *operations = context;
    operations->open.sink.add = NULL;
    operations_finish(operations);
    open_operations_deinit(&operations->open);
    operation_reader_deinit(&operations->reader);
    array_deinit(&operations->lock_waits);
    map_deinit(&operations->lock_wait_numbers);
    free(operations);
}

struct operations *operations_listen(struct trace *trace, struct operation_sink sink)
{
    struct operations *operations = NEW(struct operations);
    *operations = (struct operations){.trace = trace, .history = {forget_stint, operations}};
    open_operations_init(&operations->open, sink);
    trace_listen(trace, &(struct listener){operations, wants_recording_started, on_recording_started, .ordered = true});
    trace_listen(trace, &(struct listener){operations, wants_heartbeat, on_heartbeat, .ordered = true});
    trace_listen(trace, &(struct listener){operations, wants_switch, on_switch, .ordered = true});
    trace_listen(trace, &(struct listener){operations, wants_hold_up, on_hold_up, .ordered = true});
    trace_listen(trace, &(struct listener){operations, wants_operation_event, on_operation_event, .destroy = destroy,
                                           .boundary = end_recording, .ordered = true});
    return operations;
}

void operations_follow_threads(struct operations *operations)
{
    operations->follows_threads = operations->history.keeps_past = true;
}

const struct operation_totals *operations_totals(const struct operations *operations)
{
    return &operations->totals;
}

void operations_warn(const struct operations *operations, struct report *report)
{
    if (operations->open.given_up)
        report_warn(report, "too-many-running",
                    "more than %s requests, activities and commands ran at once, or lacked their ends. The oldest, %s "
                    "in all, count as unfinished, and their times are too low",
                    format_count(OPERATION_OPEN_LIMIT).text, format_count((int64_t)operations->open.given_up).text);
}

bool operations_measure(const struct operations *operations, enum time_part part)
{
    return operations->measures[part] && (part != PART_CPU || operations->totals.is_followed);
}

// A thread keeps its activity id when another thread ends the operation.
static const struct operation *still_running(const struct tracked *tracked, int64_t time_ns)
{
    while (tracked && !tracked->is_open && tracked->operation.end_ns < time_ns)
        tracked = tracked_of(tracked->operation.parent);
    return tracked ? &tracked->operation : NULL;
}

const struct operation *operations_at(const struct operations *operations, uint64_t thread, int64_t time_ns)
{
    return still_running(thread_history_find(&operations->history, thread, time_ns, &(int64_t){0}).task, time_ns);
}

// A sample that stands for several was taken at even steps.
void operations_divide(struct operations *operations, const struct sample *sample, sample_visitor *visit, void *context)
{
    if (!sample->count) { // time from a thread's accounts, which says nothing of what it did
        visit(context, sample, NULL, false);
        return;
    }
    uint64_t count = sample->count, step_ns = (uint64_t)MAX_OF(sample->duration_ns, 0) / count;
    struct sample part = *sample;
    for (uint64_t done = 0; done < count; done += part.count) {
        int64_t end_ns;
        part.time_ns = sample->time_ns + (int64_t)(done * step_ns);
        struct stint stint = thread_history_find(&operations->history, sample->thread, part.time_ns, &end_ns);
        part.count = count - done;
        if (step_ns)
            part.count = MIN_OF(part.count, ((uint64_t)end_ns - (uint64_t)part.time_ns - 1) / step_ns + 1);
        part.duration_ns = done + part.count < count ? (int64_t)(part.count * step_ns)
                                                     : sample->duration_ns - (int64_t)(done * step_ns);
        part.weight = sample->weight * (double)part.count / (double)count;
        visit(context, &part, still_running(stint.task, part.time_ns), stint.is_held);
    }
}

static void charge_cpu(void *context, const struct sample *part, const struct operation *operation, bool is_held)
{
    struct operations *operations = context;
    int64_t cpu_ns = (int64_t)(part->weight * (double)NS_PER_MS);
    if (selection_holds(&operations->trace->selection, part->time_ns)) {
        operations->totals.cpu_ns += cpu_ns;
        operations->totals.cpu_samples += part->count;
        operations->totals.unsampled_cpu_ns += part->count ? 0 : cpu_ns;
        operations->totals.outside_ns[PART_CPU] += operation ? 0 : cpu_ns;
    }
    for (; operation && !is_held; operation = operation->parent) {
        tracked_of(operation)->operation.parts_ns[PART_CPU] += cpu_ns;
        is_held = operation->kind == OPERATION_COMMAND; // to those around it, this is database time
    }
}

static void add_cpu(void *context, const struct sample *sample)
{
    struct operations *operations = context;
    operations_divide(operations, sample, charge_cpu, operations);
    operations->measures[PART_CPU] = true;
}

// The runtime's own samples will not do: which of them are waits is known only at the end, when stacks get their names.
void operations_charge_cpu(struct operations *operations)
{
    operations->follows_threads = true; // ours come in time order, so the past is not needed
    cpu_samples_listen_to_ours(operations->trace, (struct sample_sink){operations, add_cpu});
}
