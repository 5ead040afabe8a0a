#include "decode/trace.h"

#include "base/text.h"
#include "base/units.h"
#include "decode/code_events.h"
#include "decode/layouts.h"
#include "decode/universal_code.h"
#include "model/payload.h"

static bool wants_code(void *trace, const struct event_type *type)
{
    (void)trace;
    return code_events_wants(type);
}

void trace_order_everything(struct trace *trace)
{
    if (trace->order == ORDER_AS_ASKED)
        trace->order = ORDER_ALL_NEXT;
}

static void on_code(void *context, const struct event *event)
{
    struct trace *trace = context;
    bool may_move = code_events_note(trace->code, processes_space(&trace->processes, event), event, &trace->scratch);
    if (may_move && !event->sorted)
        trace_order_everything(trace);
    trace->code_version = code_map_version(trace->code);
}

static bool wants_fact(void *recording, const struct event_type *type)
{
    (void)recording;
    return recording_wants(type);
}

static void on_fact(void *recording, const struct event *event)
{
    recording_note(recording, event);
}

static bool wants_ending(void *trace, const struct event_type *type)
{
    (void)trace;
    return type->known == EVENT_RUNDOWN_BEGUN || type->known == EVENT_RECORDING_ENDED;
}

static void on_ending(void *context, const struct event *event)
{
    struct trace *trace = context;
    if (event->type->known == EVENT_RUNDOWN_BEGUN) {
        trace->ending_ns = event->time_ns;
        return;
    }
    int64_t stopping_ns = payload_integer(event, "StoppingNs");
    if (stopping_ns > 0 && stopping_ns < event->time_ns)
        trace->ending_ns = MIN_OF(trace->ending_ns, event->time_ns - stopping_ns);
}

static inline void notify(const struct listener_list *listeners, const struct event *event)
{
    for (size_t i = 0; i < listeners->count; i++)
        listeners->items[i].event(listeners->items[i].context, event);
}

static void notify_of_other_process(const struct listener_list *listeners, const struct event *event)
{
    array_each (listener, listeners)
        if (listener->any_process)
            listener->event(listener->context, event);
}

static void deliver_ordered(void *context, const struct event *event)
{
    const struct trace *trace = context;
    const struct listener_list *listeners = &trace->types.items[event->type->index].ordered;
    (event->process == trace->processes.main ? notify : notify_of_other_process)(listeners, event);
}

struct trace *trace_create(void)
{
    struct trace *trace = NEW(struct trace);
    trace->is_whole = true;
    trace->ending_ns = INT64_MAX;
    selection_resolve(&trace->selection, 0);
    trace->code = code_map_create();
    trace->code_version = code_map_version(trace->code);
    trace->reorder = (struct reorder){deliver_ordered, trace};
    trace_listen(trace, &(struct listener){trace, wants_code, on_code, .any_process = true});
    universal_code_listen(trace);
    trace_listen(trace, &(struct listener){&trace->recording, wants_fact, on_fact});
    trace_listen(trace, &(struct listener){trace, wants_ending, on_ending});
    return trace;
}

void trace_destroy(struct trace *trace)
{
    if (!trace)
        return;
    array_each (listener, &trace->listeners)
        if (listener->destroy)
            listener->destroy(listener->context);
    array_each (type, &trace->types) {
        array_deinit(&type->direct);
        array_deinit(&type->ordered);
    }
    processes_deinit(&trace->processes);
    recording_deinit(&trace->recording);
    selection_deinit(&trace->selection);
    code_map_destroy(trace->code);
    stack_table_deinit(&trace->stacks);
    array_deinit(&trace->types);
    array_deinit(&trace->defects);
    arena_deinit(&trace->arena);
    array_deinit(&trace->listeners);
    reorder_deinit(&trace->reorder);
    buffer_deinit(&trace->scratch);
    free(trace);
}

void trace_listen(struct trace *trace, const struct listener *listener)
{
    *array_push(&trace->listeners) = *listener;
}

static bool wants_iteration(void *selection, const struct event_type *type)
{
    return selection_wants(selection, type);
}

static void on_iteration(void *selection, const struct event *event)
{
    selection_note(selection, event);
}

void trace_select(struct trace *trace, const struct selection_request *request)
{
    trace->selection.request = *request;
    trace->processes.asked = (uint32_t)request->process;
    selection_resolve(&trace->selection, 0);
    if (request->only_operations) // what an iteration holds is known only in order
        trace->order = ORDER_ALL_NEXT;
    trace_listen(trace, &(struct listener){&trace->selection, wants_iteration, on_iteration});
}

static void on_header(void *context, const struct stream_header *header)
{
    struct trace *trace = context;
    processes_begin_stream(&trace->processes, header);
    trace->sample_period_ns = header->sample_period_ns;
    if (trace->source_count > 1)
        return;
    trace->header = *header;
    selection_resolve(&trace->selection, header->start_unix_ns);
}

static void on_type(void *context, struct event_type *type)
{
    struct trace *trace = context;
    layouts_describe(type, &trace->arena);
    type->index = (uint32_t)trace->types.count;
    struct trace_type *entry = array_push(&trace->types);
    entry->type = type;
    array_each (listener, &trace->listeners) {
        struct listener_list *list = listener->ordered ? &entry->ordered : &entry->direct;
        if (listener->wants(listener->context, type))
            *array_push(list) = *listener;
    }
}

// Kept out of on_event, which every event passes through.
__attribute__((noinline)) static void keep_order(struct trace *trace, const struct event *event, bool is_wanted)
{
    if (event->sorted)
        reorder_release(&trace->reorder, event->time_ns);
    if (is_wanted && event->sorted)
        deliver_ordered(trace, event);
    else if (is_wanted)
        reorder_hold(&trace->reorder, event);
}

// Once addresses may be reused, a stack means something only in its place among the loads and unloads.
__attribute__((noinline)) static void order_everything(struct trace *trace)
{
    trace->order = ORDER_ALL;
    array_each (listener, &trace->listeners)
        listener->ordered = true;
    array_each (type, &trace->types) {
        array_each (listener, &type->direct)
            *array_push(&type->ordered) = *listener;
        type->direct.count = 0;
    }
}

static inline __attribute__((always_inline)) void pass_on(struct trace *trace, const struct event *event, bool is_main)
{
    struct trace_type *type = &trace->types.items[event->type->index];
    type->count++;
    trace->end_ns = MAX_OF(trace->end_ns, event->time_ns);
    if (type->ordered.count || (event->sorted && trace->reorder.heap.count))
        keep_order(trace, event, type->ordered.count);
    (is_main ? notify : notify_of_other_process)(&type->direct, event);
    if (trace->order == ORDER_ALL_NEXT)
        order_everything(trace);
}

__attribute__((noinline)) static void on_event_of_a_process(struct trace *trace, const struct event *event)
{
    if (processes_note(&trace->processes, event))
        pass_on(trace, event, event->process == trace->processes.main);
    else
        trace->end_ns = MAX_OF(trace->end_ns, event->time_ns);
}

static void on_event(void *context, const struct event *event)
{
    struct trace *trace = context;
    if (trace->processes.are_named)
        on_event_of_a_process(trace, event);
    else
        pass_on(trace, event, true);
}

// The bulk of a large trace is long runs of samples.
static void on_batch(void *context, const struct event *events, size_t count)
{
    struct trace *trace = context;
    struct trace_type *type = &trace->types.items[events->type->index];
    bool is_simple = !type->ordered.count && !trace->reorder.heap.count && trace->order != ORDER_ALL_NEXT &&
                     !trace->processes.are_named;
    array_each (listener, &type->direct)
        is_simple &= listener->batch != NULL;
    if (!is_simple) {
        for (size_t i = 0; i < count; i++)
            on_event(trace, &events[i]);
        return;
    }
    int64_t end_ns = trace->end_ns;
    for (size_t i = 0; i < count; i++)
        end_ns = MAX_OF(end_ns, events[i].time_ns);
    trace->end_ns = end_ns;
    type->count += count;
    array_each (listener, &type->direct)
        listener->batch(listener->context, events, count);
}

static void on_lost(void *context, uint64_t count)
{
    struct trace *trace = context;
    trace->lost_events += count;
}

static void on_sequence_point(void *context, int64_t time_ns)
{
    (void)time_ns;
    reorder_release(&((struct trace *)context)->reorder, INT64_MAX);
}

static void on_thread_name(void *context, uint64_t thread, const char *name)
{
    recording_name_thread(&((struct trace *)context)->recording, thread, name);
}

struct event_sink trace_sink(struct trace *trace)
{
    return (struct event_sink){trace,   on_header,         on_type,        on_event,
                               on_lost, on_sequence_point, on_thread_name, on_batch};
}

static void note_interruption(struct trace *trace)
{
    struct recording *recording = &trace->recording;
    bool has_defect = trace->defects.count > trace->first_own_defect;
    if (!recording->has_begun || recording->ended_cleanly)
        return;
    trace->was_interrupted = true;
    if (recording->end_reason)
        trace_add_defect(trace, "interrupted",
                         "the recording ended abruptly at %s (%s), so its last moments may be missing",
                         format_duration(trace->end_ns).text, recording->end_reason);
    else if (trace->is_whole || !has_defect)
        trace_add_defect(trace, "interrupted",
                         "the recording stops at %s without an orderly end: clrlens was killed, could not write, or is "
                         "still recording. All but the last second is here",
                         format_duration(trace->end_ns).text);
}

// Among several sources, a defect says whose it is.
static void end_source(struct trace *trace, bool is_one_of_several)
{
    reorder_release(&trace->reorder, INT64_MAX);
    note_interruption(trace);
    for (; trace->first_own_defect < trace->defects.count; trace->first_own_defect++) {
        struct warning *defect = &trace->defects.items[trace->first_own_defect];
        if (is_one_of_several)
            defect->message = arena_printf(&trace->arena, "%s: %s", trace->source_name, defect->message);
    }
}

void trace_begin_source(struct trace *trace, const char *name)
{
    if (trace->source_count++) {
        end_source(trace, true);
        array_each (listener, &trace->listeners)
            if (listener->boundary)
                listener->boundary(listener->context);
        code_map_settle(trace->code);
        trace->endings_ns += selection_duration_ns(&trace->selection, trace->end_ns) -
                             selection_duration_ns(&trace->selection, trace_live_end_ns(trace));
        trace->ending_ns = INT64_MAX;
        trace->recording.has_begun = trace->recording.ended_cleanly = false;
        trace->recording.end_reason = NULL;
    }
    trace->source_name = arena_strdup(&trace->arena, name);
}

static void name_subject(struct trace *trace)
{
    const struct traced_process *subject = processes_subject(&trace->processes);
    if (subject && trace->header.names_processes)
        trace->header.pid = subject->pid;
    if (subject && subject->name && !trace->recording.app)
        trace->recording.app = interner_text(&trace->processes.names, subject->name);
}

void trace_finish(struct trace *trace)
{
    name_subject(trace);
    end_source(trace, trace->source_count > 1);
    array_each (listener, &trace->listeners)
        if (listener->finish)
            listener->finish(listener->context);
}

void trace_add_defect(struct trace *trace, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    *array_push(&trace->defects) = (struct warning){code, arena_vprintf(&trace->arena, format, arguments)};
    va_end(arguments);
}

// Our samplers mark a cut themselves.
static bool has_runtimes_limit(const struct event *event)
{
    uint32_t known = event->type->known;
    return known != EVENT_CPU_SAMPLE && known != EVENT_CPU_MIRROR && known != EVENT_UNIVERSAL_CPU;
}

uint32_t trace_intern_stack(struct trace *trace, const struct event *event)
{
    struct event_stack *stack = event->stack;
    uint32_t id = 0, space = processes_space(&trace->processes, event);
    if (stack->memo_version == trace->code_version && stack->memo_space == space) // processes share stacks
        return stack->memo;
    if (stack->depth == RUNTIME_STACK_LIMIT && has_runtimes_limit(event))
        id = stack_table_push(&trace->stacks, 0, code_map_locate_method(trace->code, MARKER_METHOD(MARKER_CUT)));
    for (uint32_t i = stack->depth; i--;)
        id = stack_table_push(&trace->stacks, id,
                              code_map_locate(trace->code, address_in_space(stack->frames[i], space), event->time_ns));
    stack->memo = id;
    stack->memo_space = space;
    stack->memo_version = trace->code_version;
    return id;
}

uint64_t trace_count(const struct trace *trace, uint32_t known)
{
    uint64_t count = 0;
    array_each (entry, &trace->types)
        count += entry->type->known == known ? entry->count : 0;
    return count;
}

uint64_t trace_count_all(const struct trace *trace)
{
    uint64_t count = 0;
    array_each (entry, &trace->types)
        count += entry->count;
    return count;
}

int64_t trace_live_end_ns(const struct trace *trace)
{
    return MIN_OF(trace->end_ns, MAX_OF(trace->ending_ns, 0));
}

int64_t trace_duration_ns(const struct trace *trace)
{
    return selection_duration_ns(&trace->selection, trace_live_end_ns(trace)) - trace->endings_ns;
}

bool trace_is_complete(const struct trace *trace)
{
    return trace->is_whole && !trace->was_interrupted;
}

void trace_warn(const struct trace *trace, struct report *report)
{
    const struct recording *recording = &trace->recording;
    array_each (defect, &trace->defects)
        report_warn(report, defect->code, "%s", defect->message);
    processes_warn(&trace->processes, report);
    if (trace->lost_events)
        report_warn(report, "lost-events",
                    "%s events (%.1f%%) were lost before they reached the file, so counts and totals may be too low. "
                    "Record with a larger --buffersize, or fewer providers",
                    format_count((int64_t)trace->lost_events).text,
                    100 * (double)trace->lost_events / ((double)trace->lost_events + (double)trace_count_all(trace)));
    if (trace->reorder.late)
        report_warn(report, "unsorted-events",
                    "%s events stand too far from their time in the file to be put in order, so starts and ends may be "
                    "paired wrongly. Record with clrlens, whose files are in order",
                    format_count((int64_t)trace->reorder.late).text);
    array_each (notice, &recording->notices)
        report_warn(report, notice->code, "%s", notice->message);
}
