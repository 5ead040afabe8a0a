#include "capture/pulse.h"

#include <math.h>
#include <sched.h>

#include "base/text.h"
#include "base/units.h"
#include "model/known_counters.h"

// A reading that is older says nothing of the present.
#define STALE_NS (3 * NS_PER_SECOND)

// EventCounters, since every runtime has them and any number of tools can share them.
static const struct source_counter {
    enum vital vital;
    const char *provider, *name;
    double scale;
} counters[] = {
    {VITAL_HEAP, RUNTIME_COUNTERS, "gc-heap-size", 1e6},
    {VITAL_ALLOCATION, RUNTIME_COUNTERS, "alloc-rate", 1},
    {VITAL_POOL_THREADS, RUNTIME_COUNTERS, "threadpool-thread-count", 1},
    {VITAL_POOL_QUEUE, RUNTIME_COUNTERS, "threadpool-queue-length", 1},
    {VITAL_POOL_ITEMS, RUNTIME_COUNTERS, "threadpool-completed-items-count", 1},
    {VITAL_CONTENTION, RUNTIME_COUNTERS, "monitor-lock-contention-count", 1},
    {VITAL_EXCEPTIONS, RUNTIME_COUNTERS, "exception-count", 1},
    {VITAL_REQUESTS, HOSTING_COUNTERS, "requests-per-second", 1},
    {VITAL_ACTIVE_REQUESTS, HOSTING_COUNTERS, "current-requests", 1},
};

void pulse_take_reading(struct pulse *pulse, const struct reading *reading)
{
    for (const struct source_counter *counter = counters; counter < counters + COUNT_OF(counters); counter++) {
        if (text_equal(counter->name, reading->name) && text_equal(counter->provider, reading->provider)) {
            pulse->readings[counter->vital] = fmax(reading_per_second(reading) * counter->scale, 0);
            pulse->reading_ns[counter->vital] = clock_monotonic_ns();
        }
    }
}

static void take_in_order(void *context, const struct event *event)
{
    struct pulse *pulse = context;
    int64_t pause_ns = pauses_take(&pulse->pauses, event);
    pulse->paused_ns += pause_ns;
    pulse->longest_pause_ns = MAX_OF(pulse->longest_pause_ns, pause_ns);
}

void pulse_take_event(struct pulse *pulse, const struct event *event)
{
    reorder_hold(&pulse->reorder, event);
}

static void measure_cpu(struct pulse *pulse, int64_t passed_ns, double *values)
{
    struct task_stat stat;
    if (!process_stat(pulse->process, &stat))
        return;
    struct cgroup_usage group = cgroup_usage(&pulse->cgroup);
    values[VITAL_CPU] = (double)(stat.user_ns + stat.system_ns - pulse->cpu_ns) / (double)passed_ns;
    if (group.periods > pulse->group.periods)
        values[VITAL_THROTTLED] = 100 * (double)(group.throttled_periods - pulse->group.throttled_periods) /
                                  (double)(group.periods - pulse->group.periods);
    pulse->cpu_ns = stat.user_ns + stat.system_ns;
    pulse->group = group;
}

static void measure_memory(struct pulse *pulse, double *values)
{
    struct vitals *vitals = &pulse->vitals;
    struct memory_load load = memory_load_read(pulse->process, &pulse->cgroup);
    const struct memory_use *use = &pulse->memory.latest;
    memory_meter_poll(&pulse->memory, pulse->process, &pulse->cgroup);
    values[VITAL_MEMORY] = load.used_bytes ? (double)load.used_bytes : NAN;
    vitals->memory_limit_bytes = load.limit_bytes;
    vitals->gc_committed_bytes = use->gc_committed_bytes;
    for (int part = 0; part < MEMORY_PARTS; part++) {
        bool is_known = part < MEMORY_TMPFS ? memory_use_resident(use) : use->group_bytes;
        history_add(&vitals->memory[part], is_known ? (double)use->parts[part] : NAN);
    }
}

void pulse_beat(struct pulse *pulse)
{
    int64_t now_ns = clock_monotonic_ns(), passed_ns = MAX_OF(now_ns - pulse->beat_ns, 1);
    double values[VITALS];
    for (int vital = 0; vital < VITALS; vital++)
        values[vital] =
            pulse->reading_ns[vital] && now_ns - pulse->reading_ns[vital] < STALE_NS ? pulse->readings[vital] : NAN;
    measure_cpu(pulse, passed_ns, values);
    measure_memory(pulse, values);
    reorder_release(&pulse->reorder, INT64_MAX);
    values[VITAL_GC_PAUSED] = fmin(100 * (double)pulse->paused_ns / (double)passed_ns, 100);
    values[VITAL_LONGEST_PAUSE_NS] = (double)pulse->longest_pause_ns;
    for (int vital = 0; vital < VITALS; vital++)
        history_add(&pulse->vitals.of[vital], values[vital]);
    pulse->paused_ns = pulse->longest_pause_ns = 0;
    pulse->beat_ns = now_ns;
}

void pulse_init(struct pulse *pulse, const struct process *process)
{
    *pulse = (struct pulse){.process = process, .reorder = {take_in_order, pulse}, .beat_ns = clock_monotonic_ns()};
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        counter_choice_add(&pulse->choice, counters[i].provider, counters[i].name);
    cgroup_init(&pulse->cgroup, process);
    measure_cpu(pulse, 1, (double[VITALS]){0});

    cpu_set_t allowed;
    double cores = sched_getaffinity(process->pid, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
    double quota = pulse->cgroup.cpu_quota;
    pulse->vitals.has_quota = quota > 0 && (quota <= cores || cores == 0);
    pulse->vitals.cores = pulse->vitals.has_quota ? quota : cores;
    pulse->vitals.has_memory_limit = pulse->cgroup.memory_limit;
}

void pulse_deinit(struct pulse *pulse)
{
    counter_choice_deinit(&pulse->choice);
    cgroup_deinit(&pulse->cgroup);
    reorder_deinit(&pulse->reorder);
}
