// allocation-pressure: the app allocates so fast that allocating and collecting are much of its work.
#include "analysis/findings/rule.h"

// Below this, the GC has nothing to keep up with.
#define NOTABLE_RATE (10.0 * MIB)
#define HIGH_RATE (50.0 * MIB)
// Of the time. Microsoft's guides call up to a tenth healthy.
#define COSTLY_PAUSES 0.1
#define CRITICAL_PAUSES 0.3
// Pauses stay short if all dies young, so the second sign is bytes for each second of CPU time. A web service that
// serialises JSON makes a few hundred MB, and code that does little but allocate makes more.
#define DENSE_RATE (400.0 * MIB)
// Of the bytes: with less, there is no one place to mend, and density alone is only worth a note.
#define FOCUSED_SHARE 0.3

static void advise(struct finding *finding, const struct chart *chart, const char *type)
{
    if (name_is_among(type, NAMES("System.String", "System.Char[]")))
        finding_advise(finding, "Work on spans in place of substrings, and reuse a StringBuilder.");
    else if (strstr(type, "[]"))
        finding_advise(finding, "Reuse the array or rent it from ArrayPool, and give collections their capacity.");
    else
        finding_advise(finding, "Allocate less there: reuse objects, make small ones structs, and keep LINQ and "
                                "closures out of the loop.");
    if (!(chart_gc_share(chart) >= COSTLY_PAUSES))
        return;
    if (chart->is_server_gc && chart->version >= 9)
        finding_advise(finding, "Meanwhile, System.GC.DynamicAdaptationMode=0 trades memory for fewer collections.");
    else if (!chart->is_server_gc && chart->processors > 2)
        finding_advise(finding, "Meanwhile, the server GC (System.GC.Server) would collect less often, on all cores.");
    else
        finding_advise(finding, "Meanwhile, a larger DOTNET_GCgen0size trades memory for fewer collections.");
}

static void check(struct exam *exam, struct chart *chart)
{
    double rate = chart_allocation_rate(chart), pauses = chart_gc_share(chart);
    if (isnan(rate)) {
        exam_skip(exam, "nothing tells how much is allocated");
        return;
    }
    struct blame blame = chart_blame(chart, EVIDENCE_ALLOCATIONS, (struct sieve){0});
    double share = share_of(blame.weight, blame.chosen), free_rate = chart_unhindered(chart, rate);
    bool pauses_much = pauses >= COSTLY_PAUSES && free_rate >= NOTABLE_RATE;
    bool is_dense = free_rate >= HIGH_RATE && !(rate < DENSE_RATE * chart_cores(chart));
    if (!pauses_much && !is_dense) {
        exam_pass(exam, "%s a second", say_bytes(rate).text);
        return;
    }

    enum severity severity = pauses_much              ? severity_for(pauses, COSTLY_PAUSES, CRITICAL_PAUSES)
                             : share >= FOCUSED_SHARE ? SEVERITY_WARNING
                                                      : SEVERITY_INFO;
    struct finding *finding =
        exam_find(exam, severity, fmax(pauses, 0.15), "%s are allocated each second", say_bytes(rate).text);
    finding_blame(finding, &blame);
    if (blame.method)
        finding_say(finding, "%s of the bytes come from this method, most of them as %s.", say_percent(share).text,
                    blame.label ? blame.label : "objects of no known type");
    if (chart->collections.count)
        finding_say(finding, "The GC ran %s times a second, and paused the process for %s of the time.",
                    say_number((double)chart->collections.count / chart->evidence[EVIDENCE_COLLECTIONS].seconds).text,
                    say_percent(pauses).text);
    else if (pauses >= 0)
        finding_say(finding, "The GC paused the process for %s of the time.", say_percent(pauses).text);
    if (!blame.chosen_count)
        finding_say(finding, "There are no allocation samples to tell who allocates.");
    advise(finding, chart, blame.label ? blame.label : "");
    finding->command = command_for_evidence(chart, EVIDENCE_ALLOCATIONS, blame.method);
    finding->explains_there = SYMPTOM(CPU_HOTSPOT);
}

static unsigned ask(struct chart *chart)
{
    double rate = chart_allocation_rate(chart);
    if (serves_many_requests(chart) && rate < DENSE_RATE / 2 * chart_cores(chart) &&
        chart_gc_share(chart) < COSTLY_PAUSES / 2)
        return 0;
    return chart_unhindered(chart, rate) >= NOTABLE_RATE / 2 ? FOLLOW_ALLOCATIONS : 0;
}

const struct rule allocation_pressure_rule = {"allocation-pressure", "allocating and collecting are much of the work",
                                              check, ask};
