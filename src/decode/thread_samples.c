#include "decode/thread_samples.h"

#include "base/units.h"
#include "decode/layouts.h"

// A thread's samples since its stack last changed.
struct run {
    uint64_t thread;
    int64_t start_ns, last_ns;
    uint64_t count;
    uint64_t tick; // of the last sample
    uint32_t stack;
    bool was_managed;
};

struct thread_samples {
    struct trace *trace;
    struct sample_sink sink;
    ARRAY(struct run) runs;
    struct map run_numbers; // thread -> index + 1
    size_t expected;        // the index of the run whose thread should come next
    uint64_t tick;
    int64_t first_tick_ns, tick_ns;
};

static void end_run(const struct thread_samples *samples, struct run *run, int64_t end_ns)
{
    int64_t duration_ns = MAX_OF(end_ns - run->start_ns, 0);
    samples->sink.add(samples->sink.context, &(struct sample){.stack = run->stack,
                                                              .kind = run->was_managed ? SAMPLE_WAS_MANAGED : 0,
                                                              .thread = run->thread,
                                                              .time_ns = run->start_ns,
                                                              .duration_ns = duration_ns,
                                                              .weight = ns_to_ms(duration_ns),
                                                              .count = run->count});
    run->count = 0;
}

static int64_t mean_period_ns(const struct thread_samples *samples)
{
    return samples->tick ? MAX_OF(samples->tick_ns - samples->first_tick_ns, 0) / (int64_t)samples->tick : NS_PER_MS;
}

static struct run *find_run(struct thread_samples *samples, const struct event *event)
{
    if (samples->expected < samples->runs.count && samples->runs.items[samples->expected].thread == event->thread)
        return &samples->runs.items[samples->expected];
    if (!samples->runs.count)
        samples->first_tick_ns = event->time_ns;
    uint64_t *number = map_at(&samples->run_numbers, event->thread);
    if (!*number) {
        *array_push(&samples->runs) = (struct run){.thread = event->thread};
        *number = samples->runs.count;
    }
    return &samples->runs.items[*number - 1];
}

static void on_sample(void *context, const struct event *event)
{
    struct thread_samples *samples = context;
    struct run *run = find_run(samples, event);
    uint32_t stack = trace_stack(samples->trace, event);
    bool was_managed = thread_sample_was_managed(event);
    if (run->count) {
        if (run->tick == samples->tick) { // a thread comes up for the second time
            samples->tick++;
            samples->tick_ns = event->time_ns;
        }
        if (run->tick + 1 < samples->tick)
            end_run(samples, run, MIN_OF(run->last_ns + mean_period_ns(samples), event->time_ns));
        else if (stack != run->stack || was_managed != run->was_managed)
            end_run(samples, run, event->time_ns);
    }
    if (!run->count++) {
        run->stack = stack;
        run->was_managed = was_managed;
        run->start_ns = event->time_ns;
    }
    run->last_ns = event->time_ns;
    run->tick = samples->tick;
    samples->expected = (size_t)(run - samples->runs.items) + 1;
}

// Each tick visits the threads in the same order, and finds most where they were. This counts such samples, as
// on_sample would, and returns how many they were.
static size_t prolong_runs(struct thread_samples *samples, const struct event *events, size_t count)
{
    size_t limit = MIN_OF(count, samples->runs.count - samples->expected), done = 0;
    for (uint64_t tick = samples->tick; done < limit; done++) {
        const struct event *event = &events[done];
        struct run *run = &samples->runs.items[samples->expected + done];
        if (run->thread != event->thread || run->tick + 1 != tick || run->stack != trace_stack(samples->trace, event) ||
            run->was_managed != thread_sample_was_managed(event))
            break;
        run->count++;
        run->last_ns = event->time_ns;
        run->tick = tick;
    }
    samples->expected += done;
    return done;
}

static void on_samples(void *samples, const struct event *events, size_t count)
{
    for (size_t i = 0; (i += prolong_runs(samples, events + i, count - i)) < count; i++)
        on_sample(samples, &events[i]);
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_THREAD_SAMPLE;
}

static void finish(void *context)
{
    struct thread_samples *samples = context;
    array_each (run, &samples->runs)
        if (run->count)
            end_run(samples, run, run->last_ns + mean_period_ns(samples));
    samples->runs.count = samples->expected = samples->tick = 0;
    map_clear(&samples->run_numbers);
}

static void destroy(void *context)
{
    struct thread_samples *samples = context;
    array_deinit(&samples->runs);
    map_deinit(&samples->run_numbers);
    free(samples);
}

void thread_samples_listen(struct trace *trace, struct sample_sink sink)
{
    struct thread_samples *samples = NEW(struct thread_samples);
    *samples = (struct thread_samples){.trace = trace, .sink = sink};
    trace_listen(
        trace, &(struct listener){samples, wants, on_sample, finish, destroy, .boundary = finish, .batch = on_samples});
}
