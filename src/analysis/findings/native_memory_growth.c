// native-memory-growth: the process grows outside the GC's heap.
#include "analysis/findings/rule.h"

// The JIT's arenas, the stacks of new threads and our own sessions' buffers come to some megabytes, and then no more.
#define LEAKED_BYTES (10.0 * MIB)
#define LEAKED_SHARE 0.05
// At this rate, a gigabyte goes within minutes.
#define CRITICAL_RATE (5.0 * MIB)

#define ALLOCATORS                                                                                                  \
    NAMES("System.Runtime.InteropServices.Marshal.", "System.Runtime.InteropServices.NativeMemory.",                \
          "Interop.Sys.Malloc", "Interop.Sys.Calloc", "Interop.Sys.MMap", "System.IO.MemoryMappedFiles.",           \
          "System.IO.Compression.", "System.Security.Cryptography.X509", "System.Threading.Thread.Start", "malloc", \
          "calloc")

// Counters know only the whole, and what the GC had committed at its last collection.
static void subtract_heap(const struct chart *chart, struct course *out)
{
    const struct course *heap = &chart->figures[FIGURE_HEAP], *committed = &chart->figures[FIGURE_COMMITTED];
    const struct course *resident = &chart->figures[FIGURE_RESIDENT];
    for (size_t i = 0; i < MIN_OF(resident->count, committed->count); i++) {
        double managed = fmax(committed->items[i].value, i < heap->count ? heap->items[i].value : 0);
        if (committed->items[i].value > 0 || i < heap->count)
            course_add(out, (struct point){resident->items[i].time_s, resident->items[i].value - managed});
    }
}

static struct trend find_trend(struct chart *chart)
{
    AUTO_ARRAY struct course rest = {0};
    array_each (point, &chart->figures[FIGURE_NATIVE])
        course_add(&rest, *point);
    if (chart->has_accounts)
        course_drop_repeats(&rest);
    else
        subtract_heap(chart, &rest);
    return course_trend(&rest);
}

static bool runs(const struct chart *chart, const struct clue *clue)
{
    (void)chart;
    return !clue->is_waiting;
}

// No event tells of malloc. But fresh memory has to be filled, and the kernel has to supply its pages.
static struct blame find_culprit(struct chart *chart, const char **out_reason)
{
    const bool *allocates = chart_mark(chart, REACH_BELOW_SITE, ALLOCATORS);
    const bool *fills =
        chart_mark(chart, REACH_BELOW_SITE, NAMES("[kernel]", "[libc.so", "System.Buffer.", "System.Span"));
    const struct {
        enum evidence kind;
        struct sieve sieve;
        const char *reason;
    } leads[] = {
        {EVIDENCE_CPU, {allocates}, "was seen taking native memory"},
        {EVIDENCE_WALL, {allocates}, "was seen taking native memory"},
        {EVIDENCE_CPU,
         {fills, .without = chart_mark(chart, REACH_BELOW_SITE, NAMES("System.Threading.", "[GC]"))},
         "spends most time in the kernel and in copying, as code that fills fresh memory does"},
        {EVIDENCE_WALL, {.keeps = runs}, "runs most, which makes it a suspect and no more"},
        {EVIDENCE_CPU, {0}, "runs most, which makes it a suspect and no more"},
    };
    struct blame blame = {0};
    for (size_t i = 0; i < COUNT_OF(leads) && !blame.method; i++) {
        blame = chart_blame(chart, leads[i].kind, leads[i].sieve);
        *out_reason = leads[i].reason;
    }
    return blame;
}

static void check(struct exam *exam, struct chart *chart)
{
    struct trend trend = find_trend(chart), resident = course_trend(&chart->figures[FIGURE_RESIDENT]);
    if (!trend.points || resident.points < 3) {
        exam_skip(exam, "nothing tells the process's size over time");
        return;
    }
    if (!trend.is_steady || !resident.is_steady || trend.growth < fmax(LEAKED_BYTES, LEAKED_SHARE * trend.first)) {
        exam_pass(exam, "memory outside the heap does not keep growing");
        return;
    }

    const char *reason;
    struct blame blame = find_culprit(chart, &reason);
    struct finding *finding = exam_find(exam, severity_for(trend.per_second, 0, CRITICAL_RATE),
                                        0.2 + trend.per_second / CRITICAL_RATE, "Memory grows outside the GC's heap");
    finding_blame(finding, &blame);
    finding_say(finding, "Native memory went from %s to %s in %s.", say_bytes(trend.first).text,
                say_bytes(trend.last).text, say_ms(1000 * trend.seconds).text);
    if (blame.method)
        finding_say(finding, "Of your methods, this one %s.", reason);
    if (course_trend(&chart->figures[FIGURE_STACKS]).growth > trend.growth / 2)
        finding_advise(finding,
                       "It is the stacks of threads that are started and never end. Let them end, or use the pool.");
    else
        finding_advise(finding,
                       "Free what Marshal or NativeMemory has allocated, and dispose of whatever wraps a native "
                       "library: compression streams, certificates, images. No heap snapshot will show it.");
    finding->command = command_for(chart, chart->has_accounts ? chart->counters_path : NULL, NULL, "memory");
    finding->explains = SYMPTOM(MEMORY_LIMIT);
    finding->explains_there = SYMPTOM(CPU_HOTSPOT);
}

static unsigned ask(struct chart *chart)
{
    double growth = course_trend(&chart->figures[FIGURE_RESIDENT]).growth;
    double managed = fmax(course_trend(&chart->figures[FIGURE_HEAP]).growth, 0);
    return fmax(find_trend(chart).growth, growth - managed) >= LEAKED_BYTES / 2 && !chart_is_busy(chart)
               ? FOLLOW_THREADS
               : 0;
}

const struct rule native_memory_growth_rule = {"native-memory-growth", "the process grows outside the GC's heap", check,
                                               ask};
