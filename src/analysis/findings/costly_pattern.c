// costly-pattern: a hot path spends its time on something that has a well-known cheaper way.
#include "analysis/findings/rule.h"
#include "base/text.h"
#include "decode/allocations.h"

// Of the CPU time, or of the bytes. Every app does a little of each of these, and a quarter is no longer a little.
#define COSTLY_SHARE 0.25
#define NOTABLE_SHARE 0.1
// Below this, the process does too little for a share to matter.
#define LEAST_CORES 0.03
#define LEAST_BYTES_PER_SECOND (10.0 * MIB)
// For what blocks more than it computes: the part of a thread that stands in it.
#define COSTLY_THREADS 0.3
enum { LEAST_SAMPLES = 10, KILOBYTE_MAGNITUDE = 3 };

static const struct costly {
    const char *what;
    const char *const *frames;
    enum reach reach;
    bool blocks;
    const char *advice;
} patterns[] = {
    {"Building regular expressions",
     NAMES("System.Text.RegularExpressions.Regex..ctor", "System.Text.RegularExpressions.Regex.Init",
           "System.Text.RegularExpressions.RegexParser", "System.Text.RegularExpressions.RegexWriter",
           "System.Text.RegularExpressions.RegexLWCGCompiler"),
     REACH_BELOW_SITE, false, "Build each Regex once, and keep it in a static readonly field."},
    {"Reflection",
     NAMES("System.Reflection.Runtime", "System.Reflection.Method", "System.Reflection.Property",
           "System.Reflection.Field", "System.Reflection.RtField", "System.Reflection.Custom",
           "System.Reflection.Constructor", "System.Reflection.Assembly", "System.RuntimeType.Get",
           "System.RuntimeType.CreateInstance", "System.RuntimeType.InvokeMember", "System.RuntimeType.Make",
           "System.RuntimeType.RuntimeTypeCache", "System.Type.Get", "System.Activator.", "System.Attribute.",
           "System.Delegate.DynamicInvoke", "System.ComponentModel.TypeDescriptor", "System.Diagnostics.StackTrace",
           "System.Diagnostics.StackFrame"),
     REACH_CALLEE, false,
     "Look members up once for each type, and keep them as delegates (MethodInfo.CreateDelegate), or generate the "
     "code."},
    {"Logging",
     NAMES("Microsoft.Extensions.Logging.", "Serilog.", "NLog.", "log4net.", "System.Console.Write",
           "System.IO.TextWriter.SyncTextWriter", "System.Diagnostics.Trace"),
     REACH_BELOW_SITE, true,
     "Log less there, or at a level that is off. Guard it with IsEnabled or [LoggerMessage], and use a sink that "
     "buffers."},
    {"Synchronous file I/O",
     NAMES("System.IO.File.", "System.IO.FileSystem.", "System.IO.FileInfo", "System.IO.Directory",
           "System.IO.FileStream..ctor", "System.IO.FileStream.Flush", "System.IO.Strategies.FileStreamHelpers",
           "System.IO.Strategies.OSFileStreamStrategy..ctor", "Microsoft.Win32.SafeHandles.SafeFileHandle.",
           "System.IO.StreamWriter.Flush", "Interop.Sys.FSync"),
     REACH_BELOW_SITE, true,
     "Read the file once and keep its contents. For writing, keep it open, and write in batches from a Channel."},
    {"Building JSON metadata",
     NAMES("System.Text.Json.Serialization.Metadata.DefaultJsonTypeInfoResolver",
           "System.Text.Json.JsonSerializerOptions..ctor"),
     REACH_BELOW_SITE, false, "Keep one JsonSerializerOptions in a static readonly field."},
};

// Joining a few short strings is no fault. Appending in a loop is, and shows in the size of its results.
static const struct costly concatenation = {
    "String concatenation", NAMES("System.String.Concat"), REACH_BELOW_SITE, false,
    "Each += copies all that came before. Append to a StringBuilder, or write straight to the output."};

static struct finding *report(struct exam *exam, const struct costly *pattern, enum severity severity, double share,
                              const struct blame *blame, enum evidence kind)
{
    struct finding *finding = exam_find(exam, severity, share, "%s on a hot path", pattern->what);
    finding_blame(finding, blame);
    finding_advise(finding, "%s", pattern->advice);
    if (pattern == patterns && exam->chart->version >= 7)
        finding_advise(finding, "[GeneratedRegex] builds it at compile time.");
    finding->command = command_for_evidence(exam->chart, kind, blame->method);
    finding->explains_there = SYMPTOM(CPU_HOTSPOT) | SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(BOXING) |
                              SYMPTOM(LOH_CHURN) | SYMPTOM(WAITING) | SYMPTOM(THREADPOOL_STARVATION);
    finding->explains = pattern == patterns ? SYMPTOM(JIT_WARMUP) : 0;
    return finding;
}

static bool is_string(const struct chart *chart, const struct clue *clue)
{
    (void)chart;
    return text_equal(clue->label, "System.String");
}

static bool is_long_string(const struct chart *chart, const struct clue *clue)
{
    return is_string(chart, clue) && clue->kind >> ALLOCATION_MAGNITUDE_SHIFT >= KILOBYTE_MAGNITUDE;
}

// The JIT may inline String.Concat. A string that grows piece by piece still shows, by passing through every size.
static struct blame blame_inlined_concatenation(struct chart *chart)
{
    struct sieve inlined = {
        .without =
            chart_mark(chart, REACH_BELOW_SITE,
                       NAMES("System.Text.", "System.IO.", "System.Convert", "System.String.Sub", "System.String.Join",
                             "System.String.Replace", "System.String.Ctor", "System.Runtime.CompilerServices.Default")),
        .keeps = is_long_string};
    struct blame blame = chart_blame(chart, EVIDENCE_ALLOCATIONS, inlined);
    unsigned magnitudes = 0;
    inlined.method = blame.method;
    inlined.keeps = is_string;
    array_each (clue, &chart->evidence[EVIDENCE_ALLOCATIONS])
        if (sieve_keeps(&inlined, chart, clue))
            magnitudes |= 1U << (clue->kind >> ALLOCATION_MAGNITUDE_SHIFT);
    bool has_three_in_a_row = magnitudes & magnitudes >> 1 & magnitudes >> 2;
    return has_three_in_a_row ? blame : (struct blame){0};
}

static bool check_concatenation(struct exam *exam, struct chart *chart)
{
    const bool *joins = chart_mark(chart, concatenation.reach, concatenation.frames);
    struct blame blame = chart_blame(chart, EVIDENCE_ALLOCATIONS, (struct sieve){joins, .keeps = is_long_string});
    struct blame inlined = blame_inlined_concatenation(chart);
    blame = inlined.weight > blame.weight ? inlined : blame;
    double share = share_of(blame.weight, chart->evidence[EVIDENCE_ALLOCATIONS].total);
    double rate = share * chart_allocation_rate(chart);
    if (share < COSTLY_SHARE || blame.count < LEAST_SAMPLES || !(rate >= LEAST_BYTES_PER_SECOND / 10))
        return false;
    struct finding *finding =
        report(exam, &concatenation, severity_for(chart_unhindered(chart, rate), LEAST_BYTES_PER_SECOND, INFINITY),
               share, &blame, EVIDENCE_ALLOCATIONS);
    finding_say(finding, "It makes %s a second of ever longer strings, %s of all that is allocated.",
                say_bytes(rate).text, say_percent(share).text);
    return true;
}

static bool check_cpu(struct exam *exam, struct chart *chart, const struct costly *pattern, const bool *marks,
                      double least_share)
{
    const bool *collecting = chart_mark(chart, REACH_ANYWHERE, FRAMES_OF_RUNTIME);
    struct blame blame = chart_blame(chart, EVIDENCE_CPU, (struct sieve){marks, .without = collecting});
    double share =
        share_of(blame.weight, chart_blame(chart, EVIDENCE_CPU, (struct sieve){.without = collecting}).chosen);
    bool is_sure = blame.count >= LEAST_SAMPLES || chart->cpu_source == CPU_FROM_THREAD_SAMPLES;
    if (share < least_share || !is_sure || chart_cores(chart) < LEAST_CORES)
        return false;

    struct finding *finding =
        report(exam, pattern, severity_for(share, COSTLY_SHARE, INFINITY), share, &blame, EVIDENCE_CPU);
    finding_say(finding, "That takes %s of the CPU time, mostly through %s.",
                say_percent(share_of(blame.weight, chart->evidence[EVIDENCE_CPU].total)).text,
                blame.callee ? blame.callee : "inlined code");
    return true;
}

// The runtime's samples fall on safe points, and those of allocations where they happen.
static bool check_bytes(struct exam *exam, struct chart *chart, const struct costly *pattern, const bool *marks)
{
    struct blame blame = chart_blame(chart, EVIDENCE_ALLOCATIONS, (struct sieve){marks});
    double share = share_of(blame.weight, chart->evidence[EVIDENCE_ALLOCATIONS].total);
    double rate = share * chart_allocation_rate(chart);
    if (share < 2 * COSTLY_SHARE || blame.count < LEAST_SAMPLES ||
        !(chart_unhindered(chart, rate) >= LEAST_BYTES_PER_SECOND))
        return false;
    struct finding *finding = report(exam, pattern, SEVERITY_WARNING, share / 2, &blame, EVIDENCE_ALLOCATIONS);
    finding_say(finding, "That allocates %s a second, %s of all, mostly through %s.", say_bytes(rate).text,
                say_percent(share).text, blame.callee ? blame.callee : "inlined code");
    return true;
}

static bool check_wall(struct exam *exam, struct chart *chart, const struct costly *pattern, const bool *marks)
{
    struct blame blame = chart_blame(chart, EVIDENCE_WALL, (struct sieve){marks});
    double threads = chart_in_threads(chart, EVIDENCE_WALL, blame.weight);
    if (!(threads >= COSTLY_THREADS))
        return false;
    struct finding *finding = report(exam, pattern, SEVERITY_WARNING, threads, &blame, EVIDENCE_WALL);
    finding_say(finding, "On average it holds up %s, mostly in %s.", say_threads(threads).text,
                blame.callee ? blame.callee : "inlined code");
    return true;
}

// Threads that queue for the console's or a logger's own lock are a symptom. Those at a lock of the user's are not.
static void claim_contention(struct exam *exam, struct chart *chart, const bool *marks)
{
    if (chart_blame(chart, EVIDENCE_CONTENTION, (struct sieve){marks}).chosen >
        chart->evidence[EVIDENCE_CONTENTION].total / 2)
        exam->findings.items[exam->findings.count - 1].explains |= SYMPTOM(LOCK_CONTENTION);
}

static void check(struct exam *exam, struct chart *chart)
{
    if (!chart_has(chart, EVIDENCE_CPU)) {
        exam_skip(exam, "there are no CPU samples");
        return;
    }
    exam_pass(exam, "little time goes on reflection, building regexes, joining strings, file I/O or logging");
    for (const struct costly *pattern = patterns; pattern < patterns + COUNT_OF(patterns); pattern++) {
        const bool *marks = chart_mark(chart, pattern->reach, pattern->frames);
        if ((pattern->blocks && check_wall(exam, chart, pattern, marks)) ||
            check_cpu(exam, chart, pattern, marks, COSTLY_SHARE) || check_bytes(exam, chart, pattern, marks) ||
            check_cpu(exam, chart, pattern, marks, NOTABLE_SHARE))
            claim_contention(exam, chart, marks);
    }
    if (!check_concatenation(exam, chart) && !chart_has(chart, EVIDENCE_ALLOCATIONS))
        check_cpu(exam, chart, &concatenation, chart_mark(chart, concatenation.reach, concatenation.frames),
                  COSTLY_SHARE);
}

// I/O shows in the CPU samples only with the little that it computes.
static unsigned ask(struct chart *chart)
{
    for (const struct costly *pattern = patterns; pattern < patterns + COUNT_OF(patterns); pattern++) {
        struct sieve sieve = {chart_mark(chart, pattern->reach, pattern->frames)};
        if (pattern->blocks && chart_blame(chart, EVIDENCE_MOMENT, sieve).method)
            return FOLLOW_THREADS;
    }
    return 0;
}

const struct rule costly_pattern_rule = {
    "costly-pattern", "reflection, regex construction, concatenation, file I/O or logging on a hot path", check, ask};
