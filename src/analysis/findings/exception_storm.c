// exception-storm: exceptions are thrown so often that they are a way of working, or something is failing all the time.
#include "analysis/findings/rule.h"

// For each second. A healthy service throws now and then, for a timeout or a client that hangs up. A throw costs 2 to
// 30 us, and far more once it is logged, so from a thousand on they are a burden of their own.
#define NOTABLE_RATE 5.0
#define STORM_RATE 50.0
#define CRITICAL_RATE 1000.0
enum { LEAST_THROWS = 20 };

static void advise(struct finding *finding, const struct chart *chart, const char *type)
{
    if (name_is_among(type, NAMES("System.FormatException", "System.OverflowException")))
        finding_advise(finding, "Use TryParse, which tells bad input without throwing.");
    else if (name_is_among(type, NAMES("System.Collections.Generic.KeyNotFoundException")))
        finding_advise(finding, "Use TryGetValue, which tells a missing key without throwing.");
    else if (name_is_among(type, NAMES("System.Net.", "System.IO.", "System.Timeout", "System.OperationCanceled",
                                       "System.Threading.Tasks.TaskCanceled")))
        finding_advise(finding, "Something that it depends on keeps failing. Mend that, and pause before each retry.");
    else
        finding_advise(finding, "If this is an expected case, test for it first, or return a result that tells it.");
    if (chart->version && chart->version < 9)
        finding_advise(finding, "A throw is also several times cheaper from .NET 9 on.");
}

static void check(struct exam *exam, struct chart *chart)
{
    // A recording stops taking their events in a storm, and the counter goes on.
    double rate = fmax(chart_mean(chart, FIGURE_EXCEPTIONS), chart_rate(chart, EVIDENCE_EXCEPTIONS));
    if (isnan(rate)) {
        exam_skip(exam, "exceptions were not recorded");
        return;
    }
    if (rate < NOTABLE_RATE || rate * chart->seconds < LEAST_THROWS) {
        exam_pass(exam, "%s exceptions a second", say_number(rate).text);
        return;
    }
    // Each await on the way up throws it again, and is not where it began.
    struct sieve first_throws = {
        .without =
            chart_mark(chart, REACH_BELOW_SITE, NAMES("System.Runtime.ExceptionServices.ExceptionDispatchInfo"))};
    struct blame blame = chart_blame(chart, EVIDENCE_EXCEPTIONS, first_throws);
    if (!blame.method)
        blame = chart_blame(chart, EVIDENCE_EXCEPTIONS, (struct sieve){0});

    struct finding *finding = exam_find(exam, severity_for(rate, STORM_RATE, CRITICAL_RATE), rate / CRITICAL_RATE,
                                        "%s exceptions are thrown each second", say_number(rate).text);
    finding_blame(finding, &blame);
    if (blame.label)
        finding_say(finding, "%s of them are %s%s%s%s.", say_percent(share_of(blame.label_weight, blame.chosen)).text,
                    blame.label, blame.message ? " (\"" : "", blame.message ? blame.message : "",
                    blame.message ? "\")" : "");
    else
        finding_say(finding, "The counter tells only their number. A trace has their types and stacks.");
    advise(finding, chart, blame.label ? blame.label : "");
    finding->command = command_for_evidence(chart, EVIDENCE_EXCEPTIONS, blame.method);
    finding->explains_there = SYMPTOM(CPU_HOTSPOT) | SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(LOCK_CONTENTION);
    finding->explains = rate >= CRITICAL_RATE ? finding->explains_there : 0;
}

const struct rule exception_storm_rule = {"exception-storm", "exceptions are thrown all the time", check};
