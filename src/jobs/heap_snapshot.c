#include "jobs/heap_snapshot.h"

#include <sys/utsname.h>

#include "base/units.h"
#include "capture/heap_cost.h"

#define TICK_NS (100 * NS_PER_MS)
#define USUAL_TIMEOUT_NS (30 * NS_PER_SECOND)

enum { MOST_ATTEMPTS = 3, BUFFER_GROWTH = 4, TIMEOUT_PER_PAUSE = 4 };

struct heap_snapshot {
    struct loop *loop;
    struct runtime *runtime;
    struct heap_snapshot_options options;
    struct heap_snapshot_listener listener;
    struct cgroup cgroup;
    struct heap_cost cost;
    struct watch *tick;

    struct heap_capture *capture;
    unsigned attempts;
    uint32_t buffer_mb;
    int64_t deadline_ns;
    struct heap_pauses pauses;
};

static heap_capture_callback on_captured;

static struct error *attempt(struct heap_snapshot *snapshot, uint32_t buffer_mb)
{
    snapshot->attempts++;
    snapshot->buffer_mb = buffer_mb;
    snapshot->deadline_ns = clock_monotonic_ns() + snapshot->options.timeout_ns;
    struct heap_capture_limits limits = {buffer_mb, snapshot->cost.most_objects};
    return heap_capture_create(snapshot->loop, snapshot->runtime, limits, on_captured, snapshot, &snapshot->capture);
}

static struct heap_pauses add_pauses(struct heap_pauses a, struct heap_pauses b)
{
    return (struct heap_pauses){a.total_ns + b.total_ns, a.count + b.count, a.is_bound || b.is_bound};
}

struct heap_pauses heap_snapshot_pauses(const struct heap_snapshot *snapshot)
{
    return snapshot->capture ? add_pauses(snapshot->pauses, heap_capture_pauses(snapshot->capture)) : snapshot->pauses;
}

static void end(struct heap_snapshot *snapshot, struct error *err, struct heap_graph *graph)
{
    heap_capture_destroy(STEAL(snapshot->capture));
    watch_enable(snapshot->tick, false);
    snapshot->listener.done(snapshot->listener.context, err, graph, snapshot->pauses);
}

static void describe_origin(const struct heap_snapshot *snapshot, struct heap_graph *graph)
{
    const struct process *process = &snapshot->runtime->process;
    struct heap_origin *origin = &graph->origin;
    struct utsname host;
    origin->app = arena_strdup(&graph->arena, process->name);
    origin->machine = uname(&host) == 0 ? arena_strdup(&graph->arena, host.nodename) : NULL;
    origin->pid = process->pid ? (uint32_t)process->pid : origin->pid;
    origin->resident_bytes = snapshot->cost.resident_bytes;
    origin->log =
        arena_printf(&graph->arena, "Runtime: %s\nPause: %s\nAttempts: %u\nBuffer: %u MB\n",
                     process->runtime ? process->runtime : "unknown", format_duration(snapshot->pauses.total_ns).text,
                     snapshot->attempts, snapshot->buffer_mb);
}

// A buffer for another attempt, or 0. Each attempt pauses the target again, so a little more is not worth one.
static uint32_t next_buffer_mb(const struct heap_snapshot *snapshot, const struct heap_graph *graph)
{
    enum { STREAM_BYTES_PER_OBJECT = 64 };
    uint64_t wanted = MAX_OF((uint64_t)snapshot->buffer_mb * BUFFER_GROWTH, heap_cost_first_buffer_mb(&snapshot->cost));
    wanted = MAX_OF(wanted, (uint64_t)graph->node_count * STREAM_BYTES_PER_OBJECT / MIB);
    uint32_t buffer_mb = (uint32_t)MIN_OF(wanted, heap_cost_largest_buffer_mb(&snapshot->cost));
    bool may_retry = !snapshot->options.never_retries && snapshot->attempts < MOST_ATTEMPTS;
    return may_retry && buffer_mb >= 2 * (uint64_t)snapshot->buffer_mb ? buffer_mb : 0;
}

static void on_captured(void *context, struct error *err, struct heap_capture_result *result)
{
    struct heap_snapshot *snapshot = context;
    snapshot->pauses = add_pauses(snapshot->pauses, result->pauses);
    uint32_t buffer_mb = err || heap_is_complete(result->graph) ? 0 : next_buffer_mb(snapshot, result->graph);
    if (!buffer_mb) {
        if (!err)
            describe_origin(snapshot, result->graph);
        end(snapshot, err, result->graph);
        return;
    }
    messenger_say(&snapshot->listener.messenger, MESSAGE_WARNING,
                  "events were lost with a buffer of %u MB. Trying again with %u MB, which pauses the process again",
                  snapshot->buffer_mb, buffer_mb);
    heap_graph_destroy(result->graph);
    heap_capture_destroy(STEAL(snapshot->capture));
    err = attempt(snapshot, buffer_mb);
    if (err)
        end(snapshot, err, NULL);
}

static struct error *check_limits(const struct heap_snapshot *snapshot, uint32_t objects)
{
    if (clock_monotonic_ns() > snapshot->deadline_ns)
        return error_hint(error_create(ERROR_PARTIAL, "the snapshot timed out after %s, with %s objects received",
                                       format_duration(snapshot->options.timeout_ns).text, format_count(objects).text),
                          "give a longer --timeout. A walk that has begun goes on to its end");
    if (!snapshot->options.force && heap_cost_is_critical(&snapshot->cgroup))
        return error_hint(error_create(ERROR_PARTIAL, "the snapshot was given up, because the process was about to "
                                                      "run out of memory"),
                          "take it earlier, while the heap is smaller; or accept the risk with --force");
    return heap_capture_check(snapshot->capture);
}

static void on_tick(void *context)
{
    struct heap_snapshot *snapshot = context;
    uint32_t objects = heap_capture_progress(snapshot->capture);
    struct error *err = check_limits(snapshot, objects);
    if (err) {
        snapshot->pauses = heap_snapshot_pauses(snapshot);
        end(snapshot, err, NULL);
    } else if (snapshot->listener.progress) {
        snapshot->listener.progress(snapshot->listener.context, objects);
    }
}

// A buffer that the user asked for can fill up, and is weighed as if it would.
static struct error *weigh(struct heap_snapshot *snapshot)
{
    struct heap_cost *cost = &snapshot->cost;
    *cost = heap_cost_estimate(&snapshot->runtime->process, &snapshot->cgroup);
    if (snapshot->options.is_awaited && !snapshot->options.force)
        heap_cost_fit(cost);
    struct heap_cost asked = *cost;
    asked.growth_bytes = MAX_OF(cost->growth_bytes, (uint64_t)snapshot->options.buffer_mb * MIB);
    if (!snapshot->options.force)
        TRY(heap_cost_check(&asked));
    if (!snapshot->options.timeout_ns)
        snapshot->options.timeout_ns = USUAL_TIMEOUT_NS + TIMEOUT_PER_PAUSE * cost->pause_ns;
    if (snapshot->options.has_told_cost)
        return NULL;
    if (cost->resident_bytes)
        messenger_say(&snapshot->listener.messenger, MESSAGE_NOTE,
                      "by its size, expect the process to pause for up to about %s, and to grow by %s; %s is free",
                      format_duration(cost->pause_ns).text, format_size((int64_t)cost->growth_bytes).text,
                      format_size((int64_t)cost->free_bytes).text);
    else
        messenger_say(&snapshot->listener.messenger, MESSAGE_NOTE,
                      "the process's memory cannot be seen from here, so the snapshot's cost is not known");
    return NULL;
}

struct error *heap_snapshot_create(struct loop *loop, struct runtime *runtime,
                                   const struct heap_snapshot_options *options,
                                   const struct heap_snapshot_listener *listener, struct heap_snapshot **out)
{
    AUTO(heap_snapshot) struct heap_snapshot *snapshot = NEW(struct heap_snapshot);
    *snapshot = (struct heap_snapshot){loop, runtime, *options, *listener,
                                       .tick = watch_period(loop, TICK_NS, on_tick, snapshot)};
    cgroup_init(&snapshot->cgroup, &runtime->process);
    TRY(weigh(snapshot));
    TRY(attempt(snapshot,
                options->buffer_mb ? (uint32_t)options->buffer_mb : heap_cost_first_buffer_mb(&snapshot->cost)));
    *out = STEAL(snapshot);
    return NULL;
}

void heap_snapshot_destroy(struct heap_snapshot *snapshot)
{
    if (!snapshot)
        return;
    heap_capture_destroy(snapshot->capture);
    watch_destroy(snapshot->tick);
    cgroup_deinit(&snapshot->cgroup);
    free(snapshot);
}
