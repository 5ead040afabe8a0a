#include "jobs/top.h"

#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/counters/counter_watch.h"
#include "capture/profiles.h"
#include "capture/pulse.h"
#include "jobs/analyse.h"
#include "jobs/record.h"
#include "model/known_counters.h"

// So that a saved trace has the counters too. They are needs, since it is no surprise if an app has no ASP.NET Core.
static struct provider counter_providers[] = {
    {RUNTIME_COUNTERS, 0, LEVEL_CRITICAL, "EventCounterIntervalSec=1"},
    {HOSTING_COUNTERS, 0, LEVEL_CRITICAL, "EventCounterIntervalSec=1"},
};
static const struct provider_list needs = {.items = counter_providers, .count = COUNT_OF(counter_providers)};

enum { RING_BYTES = 64 * MIB, BUFFER_MB = 64 };

struct top {
    struct loop *loop;
    struct top_options options;
    struct top_listener listener;
    char *ring_path;
    struct record *record;
    struct pulse pulse;
    struct counter_watch *counters;
    struct watch *beat; // once it has started
    struct analysis *hottest;
};

static void on_reading(void *context, const struct reading *reading)
{
    pulse_take_reading(&((struct top *)context)->pulse, reading);
}

static void on_counters_ended(void *context, struct error *err)
{
    struct top *top = context;
    if (err)
        messenger_say(&top->listener.messenger, MESSAGE_WARNING, "%s", err->message);
    error_destroy(err);
    counter_watch_destroy(STEAL(top->counters));
}

static void on_beat(void *context)
{
    struct top *top = context;
    if (record_status(top->record).reason)
        return;
    pulse_beat(&top->pulse);
    top->listener.beat(top->listener.context);
}

static void on_started(void *context, struct runtime *runtime)
{
    struct top *top = context;
    pulse_init(&top->pulse, &runtime->process);
    top->beat = watch_period(top->loop, NS_PER_SECOND, on_beat, top);
    top->listener.started(top->listener.context, &runtime->process);
    struct counter_watch_options options = {&top->pulse.choice, COUNTER_SETTINGS_DEFAULTS,
                                            top->options.target.timeout_ns, .is_lenient = true};
    struct counter_watch_listener listener = {top, on_reading, on_counters_ended, .messenger = top->listener.messenger};
    struct error *err = counter_watch_create(top->loop, runtime, &options, &listener, &top->counters);
    if (err)
        on_counters_ended(top, err);
}

static bool cares(void *context, const struct event_type *type)
{
    (void)context;
    return pauses_want(type);
}

static void observe(void *context, const struct event *event)
{
    struct top *top = context;
    if (top->beat && pauses_want(event->type))
        pulse_take_event(&top->pulse, event);
}

// That a process was killed is news, and no failure of ours.
static void on_done(void *context, struct error *err)
{
    struct top *top = context;
    if (top->beat && record_lost_process(top->record)) {
        error_destroy(STEAL(err));
        messenger_say(&top->listener.messenger, MESSAGE_NOTE, "the process has exited");
    }
    top->listener.done(top->listener.context, err);
}

struct error *top_create(struct loop *loop, const struct top_options *options, const struct top_listener *listener,
                         struct top **out)
{
    struct top *top = NEW(struct top);
    *top = (struct top){loop, *options, *listener, file_scratch_name("nettrace")};
    struct record_options recording = {
        .target = options->target,
        .request = {DEFAULT_PROFILE, .needs = &needs, .sampler = options->sampler,
                    .frequency_hz = options->frequency_hz},
        .path = top->ring_path,
        .buffer_mb = BUFFER_MB,
        .resume = true,
        .ring = {TOP_KEPT_NS, RING_BYTES},
    };
    struct record_listener ours = {top, on_started, on_done, listener->messenger, .cares = cares, .observe = observe};
    struct error *err = record_create(loop, &recording, &ours, &top->record);
    if (err)
        top_destroy(top);
    else
        *out = top;
    return err;
}

void top_destroy(struct top *top)
{
    if (!top)
        return;
    analysis_destroy(top->hottest);
    counter_watch_destroy(top->counters);
    if (top->beat)
        pulse_deinit(&top->pulse);
    watch_destroy(top->beat);
    record_destroy(top->record);
    unlink(top->ring_path);
    free(top->ring_path);
    free(top);
}

void top_stop(struct top *top)
{
    if (top->counters)
        counter_watch_stop(top->counters);
    record_stop(top->record, "signal");
}

void top_abort(struct top *top)
{
    record_abort(top->record);
}

const struct vitals *top_vitals(const struct top *top)
{
    return &top->pulse.vitals;
}

const struct report *top_hottest(struct top *top, enum grouping grouping)
{
    struct view_options options = {.row_limit = SIZE_MAX, .brief = true, .filters.group_by = grouping};
    options.selection.from =
        (struct moment){MOMENT_OFFSET, MAX_OF(record_kept_ns(top->record) - top->options.window_ns, 0)};
    analysis_destroy(STEAL(top->hottest));
    error_destroy(analysis_run(top->ring_path, &cpu_view, &options, &top->hottest)); // it may have nothing yet
    return top->hottest ? top->hottest->report : NULL;
}

struct error *top_save(struct top *top, char **out_path)
{
    return record_save_copy(top->record, "trace.nettrace", out_path);
}
