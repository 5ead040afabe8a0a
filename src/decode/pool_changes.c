#include "decode/pool_changes.h"

#include "decode/layouts.h"

// A pool that sees blocked workers says Starvation. One that is told of them, by Task.Wait, says CooperativeBlocking.
static const struct reason {
    const char *name;
    bool is_blocking;
} reasons[] = {{"Warmup"},           {"Initializing"},   {"RandomMove"},
               {"ClimbingMove"},     {"ChangePoint"},    {"Stabilizing"},
               {"Starvation", true}, {"ThreadTimedOut"}, {"CooperativeBlocking", true}};

struct decoder {
    struct pool_changes result;
    const struct trace *trace;
    int64_t threads, goal;
    const char *last_rise; // the reason for which the goal last rose
    int64_t threads_owed;  // to that rise
};

static void forget_process(void *context)
{
    struct decoder *decoder = context;
    *decoder = (struct decoder){decoder->result, decoder->trace, POOL_NOT_KNOWN, POOL_NOT_KNOWN};
}

static void on_goal(struct decoder *decoder, struct cursor *c, struct pool_change *change)
{
    cursor_skip(c, 8); // AverageThroughput
    int64_t goal = cursor_u32(c);
    uint32_t code = cursor_u32(c);
    struct reason reason = code < COUNT_OF(reasons) ? reasons[code] : (struct reason){"Unknown"};
    if (goal > decoder->goal) {
        decoder->threads_owed = decoder->goal == POOL_NOT_KNOWN ? 1 : goal - decoder->goal;
        decoder->last_rise = reason.name;
        change->is_starved = reason.is_blocking;
    }
    decoder->goal = goal;
    change->kind = POOL_GOAL_SET;
    change->reason = reason.name;
}

static void on_event(void *context, const struct event *event)
{
    struct decoder *decoder = context;
    struct cursor c = event_payload(event);
    struct pool_change change = {event->time_ns, POOL_THREAD_STOPPED, .reason = "Idle"};
    uint32_t known = event->type->known;
    if (known == EVENT_POOL_ADJUSTMENT)
        on_goal(decoder, &c, &change);
    else
        decoder->threads = cursor_u32(&c);
    if (known == EVENT_WORKER_START) {
        change.kind = POOL_THREAD_STARTED;
        change.reason = decoder->threads_owed > 0 ? decoder->last_rise : "WorkArrived";
        decoder->threads_owed -= decoder->threads_owed > 0;
    }
    if (c.overrun || !selection_holds(&decoder->trace->selection, event->time_ns))
        return;
    if (decoder->result.threads_seen_first == POOL_NOT_KNOWN)
        decoder->result.threads_seen_first = decoder->threads;
    change.threads = decoder->threads;
    change.goal = decoder->goal;
    if (known != EVENT_WORKER_WAIT) // which only tells how many there are
        *array_push(&decoder->result.all) = change;
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_WORKER_START || type->known == EVENT_WORKER_STOP || type->known == EVENT_WORKER_WAIT ||
           type->known == EVENT_POOL_ADJUSTMENT;
}

static void destroy(void *context)
{
    struct decoder *decoder = context;
    array_deinit(&decoder->result.all);
    free(decoder);
}

const struct pool_changes *pool_changes_listen(struct trace *trace)
{
    struct decoder *decoder = NEW(struct decoder);
    *decoder = (struct decoder){{.threads_seen_first = POOL_NOT_KNOWN}, trace};
    forget_process(decoder);
    trace_listen(trace, &(struct listener){decoder, wants, on_event, .destroy = destroy, .ordered = true,
                                           .boundary = forget_process});
    return &decoder->result;
}
