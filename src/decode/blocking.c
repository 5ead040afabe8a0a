#include "decode/blocking.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "decode/layouts.h"

enum { MAX_LOCKS = 10000 };

struct blocking {
    struct blocking_totals totals;
    struct trace *trace;
    struct sample_sink sink;
    uint32_t start_event, stop_event;
    int64_t begin_ns;          // of the current recording
    ARRAY(struct sample) open; // a slot for each thread, with a count of 0 while it is not blocked
    struct map slots;          // thread -> index + 1
};

static void end_wait(struct blocking *blocking, struct sample *wait, int64_t end_ns)
{
    wait->duration_ns = MAX_OF(end_ns - wait->time_ns, 0);
    wait->weight = ns_to_ms(wait->duration_ns);
    if (selection_take(&blocking->trace->selection, &(struct stretch){wait->time_ns, end_ns}, &(struct stretch){0}))
        blocking->totals.longest_ns = MAX_OF(blocking->totals.longest_ns, wait->duration_ns);
    blocking->sink.add(blocking->sink.context, wait);
    wait->count = 0;
}

static void describe_lock(const struct blocking *blocking, const struct event *event, struct sample *wait)
{
    struct cursor c = event_payload(event);
    cursor_skip(&c, 3); // ContentionFlags, ClrInstanceID
    uint64_t lock = cursor_pointer(&c, event->type->pointer_size);
    cursor_skip(&c, event->type->pointer_size); // the object, which moves
    wait->kind = (uint32_t)cursor_u64(&c);
    char name[32];
    snprintf(name, sizeof name, "0x%" PRIx64, lock);
    if (lock)
        wait->label = interner_add_bounded(blocking->sink.labels, name, MAX_LOCKS, "[other locks]");
}

// A lock's stop tells how long the wait was, so one that began before the recording still counts, without its stack.
static bool recover_start(const struct blocking *blocking, const struct event *stop, struct sample *wait)
{
    struct cursor c = event_payload(stop);
    cursor_skip(&c, 3);
    double duration_ns = cursor_f64(&c), longest_ns = (double)(stop->time_ns - blocking->begin_ns);
    if (stop->type->known != EVENT_CONTENTION_STOP || !(duration_ns > 0) || longest_ns <= 0)
        return false;
    *wait = (struct sample){
        .thread = stop->thread, .time_ns = stop->time_ns - (int64_t)MIN_OF(duration_ns, longest_ns), .count = 1};
    return true;
}

static void on_event(void *context, const struct event *event)
{
    struct blocking *blocking = context;
    uint64_t *slot = map_at(&blocking->slots, event->thread);
    if (!*slot)
        *slot = blocking->open.count + 1;
    struct sample *wait = array_at(&blocking->open, *slot - 1);
    if (event->type->known == blocking->stop_event) {
        if (wait->count || recover_start(blocking, event, wait))
            end_wait(blocking, wait, event->time_ns);
        return;
    }
    *wait = (struct sample){
        .stack = trace_stack(blocking->trace, event), .thread = event->thread, .time_ns = event->time_ns, .count = 1};
    if (event->type->known == EVENT_CONTENTION_START)
        describe_lock(blocking, event, wait);
    else
        wait->kind = WAIT_MEASURED;
}

static bool wants(void *context, const struct event_type *type)
{
    const struct blocking *blocking = context;
    return type->known == blocking->start_event || type->known == blocking->stop_event;
}

// With events lost, the stop may be among them, and the wait's length is anyone's guess.
static void finish(void *context)
{
    struct blocking *blocking = context;
    array_each (wait, &blocking->open) {
        if (wait->count && !blocking->trace->lost_events) {
            blocking->totals.unfinished++;
            end_wait(blocking, wait, trace_live_end_ns(blocking->trace));
        }
        wait->count = 0;
    }
    blocking->begin_ns = blocking->trace->end_ns;
}

static void destroy(void *context)
{
    struct blocking *blocking = context;
    array_deinit(&blocking->open);
    map_deinit(&blocking->slots);
    free(blocking);
}

static const struct blocking_totals *listen_for(struct trace *trace, struct sample_sink sink, uint32_t start,
                                                uint32_t stop)
{
    struct blocking *blocking = NEW(struct blocking);
    *blocking = (struct blocking){.trace = trace, .sink = sink, .start_event = start, .stop_event = stop};
    trace_listen(trace, &(struct listener){blocking, wants, on_event, finish, destroy, .boundary = finish});
    return &blocking->totals;
}

const struct blocking_totals *contention_listen(struct trace *trace, struct sample_sink sink)
{
    return listen_for(trace, sink, EVENT_CONTENTION_START, EVENT_CONTENTION_STOP);
}

const struct blocking_totals *wait_handles_listen(struct trace *trace, struct sample_sink sink)
{
    return listen_for(trace, sink, EVENT_WAIT_START, EVENT_WAIT_STOP);
}
