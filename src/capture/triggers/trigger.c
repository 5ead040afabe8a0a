#include "capture/triggers/trigger.h"

#include <errno.h>

#include "base/units.h"
#include "capture/counters/counter_watch.h"
#include "capture/memory_meter.h"
#include "capture/session.h"
#include "capture/triggers/judge.h"
#include "decode/layouts.h"

enum { BUFFER_MB = 32, TICKS_BETWEEN_POLLS = 2 };

struct trigger {
    struct runtime *runtime;
    struct trigger_options options;
    struct trigger_listener listener;
    ARRAY(struct judge) judges;
    struct watch *tick;
    unsigned ticks;

    struct session *session; // for events, unless it is fed
    struct arena arena;
    uint64_t lost, known_lost;
    struct counter_choice choice;
    struct counter_watch *counters;
    struct cgroup cgroup;
    bool watches_memory;

    unsigned starting; // sessions
    bool is_armed, has_fired;
    int64_t stopped_ns;
    struct error *failure; // the first
};

void trigger_stop(struct trigger *trigger)
{
    if (trigger->stopped_ns)
        return;
    trigger->stopped_ns = clock_monotonic_ns();
    if (trigger->session)
        session_stop(trigger->session);
    if (trigger->counters)
        counter_watch_stop(trigger->counters);
}

static void give_up(struct trigger *trigger, struct error *err)
{
    if (trigger->failure || trigger->stopped_ns)
        error_destroy(err);
    else
        trigger->failure = err;
    trigger_stop(trigger);
}

static bool is_watching(const struct trigger *trigger)
{
    return !trigger->has_fired && !trigger->stopped_ns;
}

void trigger_observe(struct trigger *trigger, const struct event *event, uint64_t lost)
{
    if (!is_watching(trigger))
        return;
    array_each (judge, &trigger->judges) {
        if (lost != trigger->known_lost)
            judge_forget(judge);
        judge_take_event(judge, event);
    }
    trigger->known_lost = lost;
}

static void on_type(void *context, struct event_type *type)
{
    layouts_describe(type, &((struct trigger *)context)->arena);
}

static void on_event(void *context, const struct event *event)
{
    struct trigger *trigger = context;
    trigger_observe(trigger, event, trigger->lost);
}

static void on_lost(void *context, uint64_t count)
{
    ((struct trigger *)context)->lost += count;
}

static void on_started(void *context)
{
    ((struct trigger *)context)->starting--;
}

static void on_session_ended(void *context, struct error *err)
{
    struct trigger *trigger = context;
    session_destroy(STEAL(trigger->session));
    if (err && err->errnum == ECONNRESET)
        error_destroy(STEAL(err));
    give_up(trigger, error_wrap(err, "cannot watch %s", trigger->runtime->process.name));
}

static struct error *check_unit(const struct condition *condition, const struct reading *reading)
{
    if (condition->kind != CONDITION_COUNTER || strcmp(condition->name, reading->name) != 0 ||
        condition_scale(condition, reading->unit))
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "the limit of '%s' does not fit its counter, whose unit is '%s'",
                                   condition->text, reading->unit),
                      "give a plain number");
}

static void on_reading(void *context, const struct reading *reading)
{
    struct trigger *trigger = context;
    array_each (judge, &trigger->judges) {
        struct error *err = check_unit(judge->condition, reading);
        if (err)
            give_up(trigger, err);
        judge_take_reading(judge, reading);
    }
}

static void on_counters_ended(void *context, struct error *err)
{
    struct trigger *trigger = context;
    counter_watch_destroy(STEAL(trigger->counters));
    give_up(trigger, err);
}

static void poll_process(struct trigger *trigger)
{
    const struct process *process = &trigger->runtime->process;
    if (process->pid && !process_stat(process, &(struct task_stat){0})) {
        trigger_stop(trigger);
    } else if (trigger->watches_memory) {
        struct memory_load load = memory_load_read(process, &trigger->cgroup);
        array_each (judge, &trigger->judges)
            judge_take_memory(judge, load.used_bytes, load.limit_bytes, TICKS_BETWEEN_POLLS * JUDGE_TICK_NS);
    }
}

static void watch_process(struct trigger *trigger)
{
    if (!trigger->is_armed && trigger->listener.armed)
        trigger->listener.armed(trigger->listener.context);
    trigger->is_armed = true;
    if (trigger->ticks++ % TICKS_BETWEEN_POLLS == 0)
        poll_process(trigger);
    for (size_t i = 0; i < trigger->judges.count && is_watching(trigger); i++) {
        struct judge *judge = &trigger->judges.items[i];
        judge_tick(judge);
        trigger->has_fired = judge->evidence;
        if (trigger->has_fired)
            trigger->listener.fired(trigger->listener.context, judge->condition, judge->evidence);
    }
}

static void on_tick(void *context)
{
    struct trigger *trigger = context;
    if (is_watching(trigger) && !trigger->starting)
        watch_process(trigger);
    if (!trigger->stopped_ns)
        return;
    if (clock_monotonic_ns() - trigger->stopped_ns > trigger->options.timeout_ns)
        session_destroy(STEAL(trigger->session));
    if (trigger->session || trigger->counters)
        return;
    watch_enable(trigger->tick, false);
    trigger->listener.ended(trigger->listener.context, STEAL(trigger->failure));
}

static struct error *open_events(struct trigger *trigger, struct loop *loop)
{
    AUTO_ARRAY struct provider_list needed = {0};
    AUTO_ARRAY struct provider_list providers = {0};
    conditions_add_providers(trigger->options.conditions, false, &needed);
    array_each (provider, &needed)
        TRY(providers_add(&providers, *provider));
    if (!providers.count || trigger->options.is_fed)
        return NULL;
    struct ipc_tracing tracing = {providers.items, providers.count, BUFFER_MB, .without_stacks = true};
    struct session_listener listener = {
        trigger, {trigger, NULL, on_type, on_event, on_lost}, on_started, NULL, on_session_ended,
    };
    trigger->starting++;
    return session_create(loop, trigger->runtime->channel, &tracing, trigger->options.timeout_ns, &listener,
                          &trigger->session);
}

static struct error *open_counters(struct trigger *trigger, struct loop *loop)
{
    array_each (condition, &trigger->options.conditions->all)
        if (condition->kind == CONDITION_COUNTER)
            counter_choice_add(&trigger->choice, condition->provider, condition->name);
    if (!trigger->choice.wishes.count)
        return NULL;
    struct counter_watch_options options = {&trigger->choice, COUNTER_SETTINGS_DEFAULTS, trigger->options.timeout_ns};
    struct counter_watch_listener listener = {
        trigger, on_reading, on_counters_ended, on_started, .messenger = trigger->listener.messenger,
    };
    trigger->starting++;
    return counter_watch_create(loop, trigger->runtime, &options, &listener, &trigger->counters);
}

static struct error *open_memory(struct trigger *trigger)
{
    const struct process *process = &trigger->runtime->process;
    bool needs_limit = false;
    array_each (condition, &trigger->options.conditions->all) {
        trigger->watches_memory |= condition->kind == CONDITION_MEMORY;
        needs_limit |= condition->kind == CONDITION_MEMORY && condition->dimension == DIMENSION_PERCENT;
    }
    if (trigger->watches_memory && !process->pid)
        return error_hint(error_create(ERROR_UNSUPPORTED, "the memory of a process in another pid namespace is hidden"),
                          "share its namespace, or use a counter: 'working-set>2GB'");
    if (needs_limit && !trigger->cgroup.memory_limit)
        messenger_say(&trigger->listener.messenger, MESSAGE_NOTE,
                      "the process has no memory limit, so its share of the machine's %s counts",
                      format_size((int64_t)memory_load_read(process, &trigger->cgroup).limit_bytes).text);
    return NULL;
}

static struct error *start(struct trigger *trigger, struct loop *loop)
{
    const struct conditions *conditions = trigger->options.conditions;
    array_extend(&trigger->judges, conditions->all.count);
    for (size_t i = 0; i < conditions->all.count; i++)
        judge_init(&trigger->judges.items[i], &conditions->all.items[i]);
    TRY(open_memory(trigger));
    TRY(open_events(trigger, loop));
    return open_counters(trigger, loop);
}

struct error *trigger_create(struct loop *loop, struct runtime *runtime, const struct trigger_options *options,
                             const struct trigger_listener *listener, struct trigger **out)
{
    struct trigger *trigger = NEW(struct trigger);
    *trigger =
        (struct trigger){runtime, *options, *listener, .tick = watch_period(loop, JUDGE_TICK_NS, on_tick, trigger)};
    cgroup_init(&trigger->cgroup, &runtime->process);
    struct error *err = start(trigger, loop);
    if (err)
        trigger_destroy(trigger);
    else
        *out = trigger;
    return err;
}

void trigger_destroy(struct trigger *trigger)
{
    if (!trigger)
        return;
    array_each (judge, &trigger->judges)
        judge_deinit(judge);
    array_deinit(&trigger->judges);
    watch_destroy(trigger->tick);
    session_destroy(trigger->session);
    arena_deinit(&trigger->arena);
    counter_watch_destroy(trigger->counters);
    counter_choice_deinit(&trigger->choice);
    cgroup_deinit(&trigger->cgroup);
    error_destroy(trigger->failure);
    free(trigger);
}
