// recording-quality: the recording is too poor for the other findings, or their absence, to be trusted.
#include "analysis/findings/rule.h"

// Of the events. Losses come in bursts, so even a small share can hide a whole collection or request.
#define LOST_SHARE 0.01
// Of the samples, by their innermost managed frame. Stubs alone leave a few percent without a name.
#define UNNAMED_SHARE 0.2
// With fewer samples, the error of a share is above 10 points. In less time, nothing has a rate or a trend.
enum { LEAST_SAMPLES = 25 };
#define LEAST_SECONDS 1.0

static struct finding *report(struct exam *exam, enum severity severity, const char *title, const char *culprit,
                              const char *path)
{
    // It comes before its equals, since it says how to read them.
    struct finding *finding = exam_find(exam, severity, 1, "%s", title);
    finding->culprit = culprit;
    finding->command = command_for(exam->chart, path, NULL, "info");
    return finding;
}

static void check_losses(struct exam *exam, const struct trace_quality *trace)
{
    double lost = (double)trace->lost_events, share = share_of(lost, lost + (double)trace->events);
    if (!trace->lost_events)
        return;
    struct finding *finding =
        report(exam, severity_for(share, LOST_SHARE, INFINITY), "Events were lost", "--buffersize", trace->path);
    finding_say(finding, "%s events (%s) never reached the file, so counts and totals are too low.",
                say_number(lost).text, say_percent(share).text);
    if (trace->busiest_provider)
        finding_say(finding, "Most of the rest come from %s.", trace->busiest_provider);
    finding_advise(finding, "Record with a larger --buffersize, or with fewer providers or a lower level.");
}

static void check_names(struct exam *exam, struct chart *chart)
{
    enum evidence kind = chart_has(chart, EVIDENCE_CPU) ? EVIDENCE_CPU : EVIDENCE_ALLOCATIONS;
    double share = share_without_names(chart, kind);
    if (share < UNNAMED_SHARE && !chart->lacks_symbols)
        return;
    struct finding *finding = report(exam, SEVERITY_WARNING, "Methods have no names",
                                     chart->lacks_symbols ? "StripSymbols" : "--rundown", chart->evidence[kind].path);
    if (chart->lacks_symbols) {
        finding_say(finding,
                    "The app was compiled with Native AOT and its symbols are missing, so no culprit can be told.");
        finding_advise(finding, "Copy its .dbg file from the publish folder to beside the program, and look again.");
        return;
    }
    finding_say(finding, "%s of the samples have only unnamed frames, so no culprit can be told.",
                say_percent(share).text);
    finding_advise(finding, "The list of methods (the rundown) is missing: it was turned off, or the file ends before "
                            "it. `clrlens trace collect` writes it first.");
}

static void check_length(struct exam *exam, struct chart *chart)
{
    const struct clues *cpu = &chart->evidence[EVIDENCE_CPU];
    bool is_short = chart->seconds < LEAST_SECONDS;
    bool is_sparse = chart_has(chart, EVIDENCE_CPU) && chart->cpu_source != CPU_FROM_THREAD_SAMPLES &&
                     cpu->samples < LEAST_SAMPLES && chart_cores(chart) >= 0.5;
    if (!is_short && !is_sparse)
        return;
    struct finding *finding = report(exam, SEVERITY_WARNING, "There are too few samples",
                                     is_short ? "--duration" : "--frequency", chart->traces.items[0].path);
    finding_say(finding, "The recording lasts %s, and has %s CPU samples.", say_ms(1000 * chart->seconds).text,
                say_number((double)cpu->samples).text);
    finding_advise(finding,
                   "Record for ten seconds or more (--duration), at the usual --frequency, while the problem shows.");
}

static void check(struct exam *exam, struct chart *chart)
{
    if (!chart->traces.count) {
        exam_skip(exam, "there is no trace");
        return;
    }
    exam_pass(exam, "no event is lost, and the samples have names");
    const struct trace_quality *worst = chart->traces.items;
    array_each (trace, &chart->traces)
        worst = trace->lost_events > worst->lost_events ? trace : worst;
    check_losses(exam, worst);
    check_names(exam, chart);
    check_length(exam, chart);
}

const struct rule recording_quality_rule = {"recording-quality", "lost events, too few samples, or unnamed frames",
                                            check};
