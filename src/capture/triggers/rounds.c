#include "capture/triggers/rounds.h"

#include "base/units.h"

struct rounds {
    struct loop *loop;
    struct runtime *runtime;
    struct rounds_options options;
    struct rounds_listener listener;
    int64_t timeout_ns;
    struct trigger *trigger;
    struct watch *nudge;

    int64_t begun, begun_ns, due_ns;
    bool is_working, has_fired, is_stopped, has_ended, process_exited;
    struct error *failure;
};

static int64_t count_of(const struct rounds_options *options)
{
    return options->repeat != ROUNDS_UNSET ? options->repeat : options->every_ns ? ROUNDS_ENDLESS : 1;
}

bool rounds_are_series(const struct rounds_options *options)
{
    return count_of(options) != 1;
}

struct error *rounds_check(const struct rounds_options *options, bool has_own_cue)
{
    bool has_conditions = options->start_when->all.count;
    if (options->every_ns && has_conditions)
        return error_hint(error_create(ERROR_INPUT, "--every and --start-when both say when to begin"),
                          "for a pause between firings, use --repeat with --cooldown");
    if (rounds_are_series(options) && !options->every_ns && !has_conditions && !has_own_cue)
        return error_hint(error_create(ERROR_INPUT, "--repeat needs to know when"),
                          "add --every, such as --every 5m, or a condition");
    if (options->cooldown_ns && (options->every_ns || !rounds_are_series(options)))
        return error_hint(error_create(ERROR_INPUT, "--cooldown is the pause before a condition may fire again"),
                          "give it with a condition and --repeat");
    return NULL;
}

static void begin(struct rounds *rounds, const struct condition *condition, const char *evidence)
{
    rounds->is_working = true;
    rounds->begun++;
    rounds->begun_ns = clock_monotonic_ns();
    rounds->listener.begin(rounds->listener.context, condition, evidence);
}

static void on_armed(void *context)
{
    struct rounds *rounds = context;
    if (rounds->listener.waiting)
        rounds->listener.waiting(rounds->listener.context, 0);
}

// The work asks first, since the runtime takes its time over the end of a session and serves one command at a time.
static void on_fired(void *context, const struct condition *condition, const char *evidence)
{
    struct rounds *rounds = context;
    rounds->has_fired = true;
    begin(rounds, condition, evidence);
    trigger_stop(rounds->trigger);
}

static void on_trigger_ended(void *context, struct error *err)
{
    struct rounds *rounds = context;
    trigger_destroy(STEAL(rounds->trigger));
    rounds->failure = err;
    rounds->process_exited = !err && !rounds->has_fired && !rounds->is_stopped;
    watch_schedule(rounds->nudge, 0);
}

static void arm(struct rounds *rounds)
{
    struct trigger_options options = {rounds->options.start_when, rounds->timeout_ns};
    struct trigger_listener listener = {rounds, on_armed, on_fired, on_trigger_ended, rounds->listener.messenger};
    rounds->has_fired = false;
    rounds->failure = trigger_create(rounds->loop, rounds->runtime, &options, &listener, &rounds->trigger);
    watch_schedule(rounds->nudge, 0);
}

// Decides what comes next, whenever something has ended.
static void advance(void *context)
{
    struct rounds *rounds = context;
    if (rounds->is_working || rounds->trigger || rounds->has_ended)
        return;
    const struct process *process = &rounds->runtime->process;
    bool is_complete = rounds->begun && rounds->begun == count_of(&rounds->options);
    int64_t delay_ns = rounds->due_ns - clock_monotonic_ns();
    rounds->process_exited |= !is_complete && process->pid && !process_stat(process, &(struct task_stat){0});
    rounds->has_ended = is_complete || rounds->is_stopped || rounds->failure || rounds->process_exited;
    if (rounds->has_ended)
        rounds->listener.ended(rounds->listener.context, STEAL(rounds->failure), rounds->process_exited);
    else if (delay_ns > 0)
        watch_schedule(rounds->nudge, MIN_OF(delay_ns, NS_PER_SECOND));
    else if (rounds->options.start_when->all.count)
        arm(rounds);
    else
        begin(rounds, NULL, NULL);
}

void rounds_next(struct rounds *rounds)
{
    const struct rounds_options *options = &rounds->options;
    int64_t now_ns = clock_monotonic_ns();
    rounds->is_working = false;
    rounds->due_ns = options->every_ns ? rounds->begun_ns + options->every_ns : now_ns + options->cooldown_ns;
    if (rounds->due_ns > now_ns && rounds->begun != count_of(options) && !rounds->is_stopped &&
        rounds->listener.waiting)
        rounds->listener.waiting(rounds->listener.context, rounds->due_ns - now_ns);
    watch_schedule(rounds->nudge, 0);
}

void rounds_stop(struct rounds *rounds)
{
    rounds->is_stopped = true;
    if (rounds->trigger)
        trigger_stop(rounds->trigger);
    watch_schedule(rounds->nudge, 0);
}

struct rounds *rounds_create(struct loop *loop, struct runtime *runtime, const struct rounds_options *options,
                             int64_t timeout_ns, const struct rounds_listener *listener)
{
    struct rounds *rounds = NEW(struct rounds);
    *rounds = (struct rounds){loop, runtime, *options, *listener, timeout_ns};
    rounds->nudge = watch_timer(loop, advance, rounds);
    if (options->start_when->all.count) // now, so that a runtime that waits at its start is watched from there
        arm(rounds);
    watch_schedule(rounds->nudge, 0);
    return rounds;
}

void rounds_destroy(struct rounds *rounds)
{
    if (!rounds)
        return;
    trigger_destroy(rounds->trigger);
    watch_destroy(rounds->nudge);
    error_destroy(rounds->failure);
    free(rounds);
}
