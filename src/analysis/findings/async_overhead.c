// async-overhead: tasks are so small that making and scheduling them costs more than their work.
#include "analysis/findings/rule.h"
#include "base/text.h"

// A saturated web server spends up to a third of its time in this machinery.
#define COSTLY_CPU_SHARE 0.4
// For each second of CPU time. At this rate a work item lasts 10 us, and a request of a few items takes longer.
#define TINY_ITEMS 100000.0
// A request is a handful of work items, unless it fans out.
#define ITEMS_PER_REQUEST 20.0
// Of the allocated bytes, and how many they have to be to keep the GC busy.
#define COSTLY_BYTES_SHARE 0.5
#define LEAST_BYTES_PER_SECOND (10.0 * MIB)

#define MACHINERY                                                                                                     \
    NAMES("System.Threading.Tasks.", "System.Runtime.CompilerServices.Async", "System.Runtime.CompilerServices.Task", \
          "System.Runtime.CompilerServices.Yield", "System.Runtime.CompilerServices.Configured",                      \
          "System.Runtime.CompilerServices.ValueTask", "System.Threading.ThreadPool", "System.Threading.Portable",    \
          "System.Threading.ExecutionContext", "System.Threading.LowLevel", "System.Threading.Thread.SpinWait",       \
          "System.Collections.Concurrent.ConcurrentQueueSegment")

static bool is_task(const struct chart *chart, const struct clue *clue)
{
    (void)chart;
    return text_starts_with(clue->label, "System.Threading.Tasks.") || strstr(clue->label, "AsyncStateMachineBox");
}

// The pool's own loop has no frame of the user's, so the method that makes the tasks shows best in its allocations.
static struct blame find_culprit(struct chart *chart, struct blame tasks, struct blame machinery)
{
    return tasks.method ? tasks : machinery.method ? machinery : chart_blame(chart, EVIDENCE_CPU, (struct sieve){0});
}

static bool has_tiny_items(const struct chart *chart)
{
    double items = chart_mean(chart, FIGURE_POOL_ITEMS);
    return chart_is_busy(chart) && items >= TINY_ITEMS * chart_cores(chart) &&
           !(items < ITEMS_PER_REQUEST * chart_mean(chart, FIGURE_REQUESTS));
}

static void check(struct exam *exam, struct chart *chart)
{
    if (!chart_has(chart, EVIDENCE_CPU) && !chart_has(chart, EVIDENCE_ALLOCATIONS)) {
        exam_skip(exam, "there are no CPU samples");
        return;
    }
    const bool *collecting = chart_mark(chart, REACH_ANYWHERE, FRAMES_OF_RUNTIME);
    struct blame machinery = chart_blame(
        chart, EVIDENCE_CPU, (struct sieve){chart_mark(chart, REACH_LEAF, MACHINERY), .without = collecting});
    struct blame tasks = chart_blame(chart, EVIDENCE_ALLOCATIONS, (struct sieve){.keeps = is_task});
    double cpu_share =
        share_of(machinery.chosen, chart_blame(chart, EVIDENCE_CPU, (struct sieve){.without = collecting}).chosen);
    double bytes_share = share_of(tasks.chosen, chart->evidence[EVIDENCE_ALLOCATIONS].total);
    double bytes = bytes_share * chart_allocation_rate(chart), items = chart_mean(chart, FIGURE_POOL_ITEMS);
    bool schedules = has_tiny_items(chart) && cpu_share >= COSTLY_CPU_SHARE;
    bool allocates = bytes_share >= COSTLY_BYTES_SHARE && tasks.weight >= tasks.chosen / 4 &&
                     chart_unhindered(chart, bytes) >= LEAST_BYTES_PER_SECOND;
    if (!schedules && !allocates) {
        exam_pass(exam, "tasks are few, or do enough work to be worth their cost");
        return;
    }

    struct blame blame = find_culprit(chart, tasks, machinery);
    struct finding *finding =
        exam_find(exam, SEVERITY_WARNING, fmax(cpu_share, bytes_share), "Tasks cost more than the work that they do");
    finding_blame(finding, &blame);
    if (schedules)
        finding_say(finding,
                    "The pool runs %s work items a second, of %s each, and %s of the CPU time goes on "
                    "scheduling them.",
                    say_number(items).text, say_ms(1000 * chart_cores(chart) / items).text,
                    say_percent(cpu_share).text);
    if (bytes > 0)
        finding_say(finding, "Tasks and their state machines are %s of all that is allocated, %s a second.",
                    say_percent(bytes_share).text, say_bytes(bytes).text);
    finding_advise(finding, "Give each task a batch of items, and call small steps directly, without Task.Run or "
                            "Task.Yield. Where the result is mostly at hand, return a ValueTask.");
    finding->command = command_for_evidence(chart, tasks.method ? EVIDENCE_ALLOCATIONS : EVIDENCE_CPU, blame.method);
    finding->explains =
        SYMPTOM(CPU_HOTSPOT) | SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(THREADPOOL_STARVATION) | SYMPTOM(WAITING);
}

static unsigned ask(struct chart *chart)
{
    return has_tiny_items(chart) ? FOLLOW_ALLOCATIONS : 0;
}

const struct rule async_overhead_rule = {"async-overhead", "tasks too small to be worth their cost", check, ask};
