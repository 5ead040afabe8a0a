// memory-limit: the container, or the GC's heap, is close to the most that it may take.
#include "analysis/findings/rule.h"
#include "base/text.h"

// Of the container's limit, without the page cache. At 90% the GC begins to compact at every turn, and at 100% the
// kernel kills the process.
#define CONTAINER_FULL 0.85
// Of the heap's limit, in what survives collections. The GC needs the rest to allocate in, and to compact.
#define HEAP_FULL 0.75
#define CRITICAL_SHARE 0.95

static bool is_out_of_memory(const struct chart *chart, const struct clue *clue)
{
    (void)chart;
    return text_equal(clue->label, "System.OutOfMemoryException");
}

// Garbage may fill a heap to the brim, and does no harm. So this is the least that a late collection has left.
static double live_bytes(const struct chart *chart)
{
    double least = NAN;
    for (size_t i = chart->collections.count / 2; i < chart->collections.count; i++)
        if (chart->collections.items[i].has_sizes)
            least = fmin(least, (double)generations_total(chart->collections.items[i].after));
    if (!isnan(least))
        return least;
    return fmax(course_last(&chart->figures[FIGURE_SURVIVORS]), course_min(&chart->figures[FIGURE_HEAP]));
}

static const char *name_heap_limit(struct chart *chart)
{
    const char *setting = chart_setting(chart, "HeapHardLimit");
    setting = setting ? setting : chart_setting(chart, "HeapHardLimitPercent");
    return setting || chart->memory_limit > 0 ? setting : "the heap's limit (GCHeapHardLimit)";
}

static void check(struct exam *exam, struct chart *chart)
{
    struct blame failures = chart_blame(chart, EVIDENCE_EXCEPTIONS, (struct sieve){.keeps = is_out_of_memory});
    double used =
        course_max(&chart->figures[chart->figures[FIGURE_CONTAINER].count ? FIGURE_CONTAINER : FIGURE_RESIDENT]);
    double live = live_bytes(chart);
    double container = fmax(share_of(used, chart->memory_limit), 0), heap = fmax(share_of(live, chart->gc_limit), 0);
    if (container < CONTAINER_FULL && heap < HEAP_FULL && !failures.chosen_count) {
        if (!chart->has_accounts)
            exam_skip(exam, "only clrlens's own traces have the container's accounts");
        else if (chart->memory_limit > 0 || chart->gc_limit > 0)
            exam_pass(exam, "it uses %s of its limit", say_percent(fmax(container, heap)).text);
        else
            exam_pass(exam, "it has no memory limit");
        return;
    }

    double share = failures.chosen_count ? 1 : fmax(container, heap);
    struct finding *finding =
        exam_find(exam, severity_for(share, 0, CRITICAL_SHARE), share,
                  failures.chosen_count ? "It has run out of memory" : "Memory is nearly used up");
    finding->culprit = container < CONTAINER_FULL ? name_heap_limit(chart) : NULL;
    if (!finding->culprit)
        finding->culprit =
            arena_printf(&chart->arena, "the memory limit of %s (memory.max)", say_bytes(chart->memory_limit).text);
    if (container > 0)
        finding_say(finding, "The container uses %s, %s of its limit, without the page cache.", say_bytes(used).text,
                    say_percent(container).text);
    if (heap > 0)
        finding_say(finding, "The heap keeps %s, %s of the %s that the GC may take.", say_bytes(live).text,
                    say_percent(heap).text, say_bytes(chart->gc_limit).text);
    if (failures.chosen_count)
        finding_say(finding, "OutOfMemoryException was thrown %s%s%s.", say_times(failures.chosen).text,
                    failures.method ? ", in " : "", failures.method ? failures.method : "");
    if (chart->heap.largest.holder)
        finding_say(finding, "Most of the heap hangs from %s.", chart->heap.largest.path);
    finding_advise(finding, "Raise the limit, or keep less%s.",
                   chart->heap.snapshots ? "" : ": --deep tells what holds the heap");
    if (chart->is_server_gc && chart->version < 9)
        finding_advise(finding, "The server GC is generous with memory: try System.GC.Server=false%s.",
                       chart->version == 8 ? ", or System.GC.DynamicAdaptationMode=1" : "");
    finding->command = command_for(chart, chart->has_accounts ? chart->counters_path : NULL, NULL, "memory");
    // Short of room, the GC collects often and thoroughly.
    finding->explains =
        SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(LONG_GC_PAUSES) | SYMPTOM(LOH_CHURN) |
        (failures.chosen > chart->evidence[EVIDENCE_EXCEPTIONS].total / 2 ? SYMPTOM(EXCEPTION_STORM) : 0);
}

const struct rule memory_limit_rule = {"memory-limit", "the container or the heap is close to its limit", check};
