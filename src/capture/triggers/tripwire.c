#include "capture/triggers/tripwire.h"

#include "capture/own.h"
#include "capture/thread_dump.h"

struct tripwire {
    struct loop *loop;
    struct runtime *runtime;
    struct capture *capture; // NULL once it has ended
    struct tripwire_options options;
    struct tripwire_listener listener;
    struct trigger *trigger;
    struct thread_dump *dump;
    struct watch *delay, *after, *nudge;
    int64_t fired_ns, stacks_ns; // in the recording's time
    struct error *failure;
};

static struct own *own_of(const struct tripwire *tripwire)
{
    return capture_own(tripwire->capture);
}

static void end_if_done(void *context)
{
    struct tripwire *tripwire = context;
    if (!tripwire->capture && !tripwire->trigger && !tripwire->dump)
        tripwire->listener.ended(tripwire->listener.context, STEAL(tripwire->failure));
}

static void stop_capture(void *context)
{
    struct tripwire *tripwire = context;
    capture_stop(tripwire->capture, tripwire->failure ? "error" : REASON_TRIGGER);
    if (tripwire->trigger)
        trigger_stop(tripwire->trigger);
}

static void on_thread(void *context, const struct thread_state *thread, struct event_stack *stack)
{
    struct tripwire *tripwire = context;
    if (!tripwire->capture)
        return;
    if (!tripwire->stacks_ns)
        tripwire->stacks_ns = recorder_now_ns(own_of(tripwire)->recorder);
    const union own_value values[] = {
        {thread->id}, {.text = thread->name}, {.text = thread->state}, {(uint64_t)thread->cpu_ns}};
    own_write_with_stack(own_of(tripwire), OWN_THREAD_STACK, tripwire->stacks_ns, values, stack);
}

static void on_dumped(void *context, struct error *err)
{
    struct tripwire *tripwire = context;
    thread_dump_destroy(STEAL(tripwire->dump));
    AUTO_FREE char *problem = err ? error_describe(err) : NULL;
    error_destroy(err);
    watch_schedule(tripwire->nudge, 0);
    if (!tripwire->capture)
        return;
    int64_t now_ns = recorder_now_ns(own_of(tripwire)->recorder);
    capture_record_accounts(tripwire->capture); // as own_write_with_stack asks
    if (problem) {
        messenger_say(&tripwire->listener.messenger, MESSAGE_WARNING, "%s", problem);
        OWN_WRITE(own_of(tripwire), OWN_NOTICE, now_ns, {.text = "no-thread-stacks"}, {.text = problem});
    }
    watch_schedule(tripwire->after, MAX_OF(tripwire->fired_ns + tripwire->options.after_ns - now_ns, 0));
}

static void on_armed(void *context)
{
    struct tripwire *tripwire = context;
    tripwire->listener.armed(tripwire->listener.context);
}

static void on_fired(void *context, const struct condition *condition, const char *evidence)
{
    struct tripwire *tripwire = context;
    if (capture_status(tripwire->capture).reason)
        return;
    tripwire->fired_ns = recorder_now_ns(own_of(tripwire)->recorder);
    OWN_WRITE(own_of(tripwire), OWN_TRIGGERED, tripwire->fired_ns, {.text = "stop"}, {.text = condition->text},
              {.text = evidence});
    struct thread_dump_options options = {.timeout_ns = tripwire->options.timeout_ns};
    struct thread_dump_listener listener = {tripwire, on_thread, on_dumped};
    tripwire->dump = thread_dump_create(tripwire->loop, tripwire->runtime, &options, &listener);
    tripwire->listener.fired(tripwire->listener.context, condition, evidence);
}

// A recording whose condition can never be seen is not to wait for it.
static void on_trigger_ended(void *context, struct error *err)
{
    struct tripwire *tripwire = context;
    trigger_destroy(STEAL(tripwire->trigger));
    tripwire->failure = err;
    if (err && tripwire->capture)
        stop_capture(tripwire);
    watch_schedule(tripwire->nudge, 0);
}

static void arm(void *context)
{
    struct tripwire *tripwire = context;
    struct trigger_options options = {tripwire->options.conditions, tripwire->options.timeout_ns, .is_fed = true};
    struct trigger_listener listener = {tripwire, on_armed, on_fired, on_trigger_ended, tripwire->listener.messenger};
    struct error *err = trigger_create(tripwire->loop, tripwire->runtime, &options, &listener, &tripwire->trigger);
    if (err)
        on_trigger_ended(tripwire, err);
}

void tripwire_observe(struct tripwire *tripwire, const struct event *event)
{
    if (tripwire->trigger && tripwire->capture)
        trigger_observe(tripwire->trigger, event, capture_status(tripwire->capture).totals.lost);
}

void tripwire_stop(struct tripwire *tripwire)
{
    tripwire->capture = NULL;
    watch_enable(tripwire->delay, false);
    watch_enable(tripwire->after, false);
    if (tripwire->trigger)
        trigger_stop(tripwire->trigger);
    watch_schedule(tripwire->nudge, 0);
}

struct tripwire *tripwire_create(struct loop *loop, struct runtime *runtime, struct capture *capture,
                                 const struct tripwire_options *options, const struct tripwire_listener *listener)
{
    struct tripwire *tripwire = NEW(struct tripwire);
    *tripwire = (struct tripwire){
        loop,
        runtime,
        capture,
        *options,
        *listener,
        .delay = watch_timer(loop, arm, tripwire),
        .after = watch_timer(loop, stop_capture, tripwire),
        .nudge = watch_timer(loop, end_if_done, tripwire),
    };
    watch_schedule(tripwire->delay, options->delay_ns);
    return tripwire;
}

void tripwire_destroy(struct tripwire *tripwire)
{
    if (!tripwire)
        return;
    trigger_destroy(tripwire->trigger);
    thread_dump_destroy(tripwire->dump);
    watch_destroy(tripwire->delay);
    watch_destroy(tripwire->after);
    watch_destroy(tripwire->nudge);
    error_destroy(tripwire->failure);
    free(tripwire);
}
