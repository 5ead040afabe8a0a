// long-gc-pauses: single collections stop the process for long enough that its users notice.
#include "analysis/findings/rule.h"

// Young collections take a few milliseconds. These lengths are of pauses as they would be with a core to run on.
#define LONG_MS 60.0
#define VERY_LONG_MS 200.0 // one is enough
#define CRITICAL_MS 1000.0 // health checks begin to fail
// It is a habit if there are two, or if so much of the time went on one that a short recording had no room for more.
enum { HABIT = 2 };
#define HABITUAL_TIME 0.05

static bool is_long(const struct chart *chart, const struct clue *clue)
{
    return clue->weight / chart_stretch(chart) >= LONG_MS;
}

static void explain(struct finding *finding, struct chart *chart, const struct collection *worst)
{
    const char *setting = chart_setting_if_off(chart, "Concurrent");
    struct blame allocator = chart_blame(chart, EVIDENCE_ALLOCATIONS, (struct sieve){0});
    struct blame trigger = chart_blame(chart, EVIDENCE_COLLECTIONS, (struct sieve){.keeps = is_long});
    const struct holding *largest = &chart->heap.largest;
    finding_blame(finding, trigger.method ? &trigger : &allocator);
    if (worst->suspend_ns > worst->pause_ns / 2) {
        finding_say(finding, "Most of that went on waiting for the threads to stop.");
        finding_advise(finding, "A thread was slow to reach a safe point, or had no core. Look for a crowded machine, "
                                "or a long copy or call with SuppressGCTransition.");
        return;
    }
    if (largest->holder)
        finding_say(finding, "Most of what lives is held by %s.", largest->path);
    if (worst->generation == GENERATION_2 && setting) {
        if (finding->culprit)
            finding_say(finding, "It was set off in %s.", finding->culprit);
        finding->culprit = setting;
        finding->callers = NULL;
        finding_advise(finding, "Remove %s, so that full collections run in the background.", setting);
    } else if (worst->generation == GENERATION_2) {
        finding_advise(finding, "A blocking full collection takes as long as there are live objects.");
    } else {
        finding_advise(finding,
                       "Too much survives its first collections. Let objects die young, or keep and reuse them.");
    }
    finding_advise(finding, "Fewer and flatter objects, such as arrays of structs, are quicker to mark.");
    if (!chart->is_server_gc && chart->processors > 2)
        finding_advise(finding, "The server GC (System.GC.Server) would share the work among %u cores.",
                       chart->processors);
    if (!largest->holder)
        finding_advise(finding, "--deep tells what holds them.");
}

static void check(struct exam *exam, struct chart *chart)
{
    if (!chart_has(chart, EVIDENCE_COLLECTIONS)) {
        exam_skip(exam, "collections were not recorded");
        return;
    }
    const struct collection *worst = NULL;
    array_each (collection, &chart->collections)
        worst = !worst || collection->pause_ns > worst->pause_ns ? collection : worst;
    if (!worst) {
        exam_pass(exam, "no collection ran");
        return;
    }
    struct blame pauses = chart_blame(chart, EVIDENCE_COLLECTIONS, (struct sieve){.keeps = is_long});
    double longest_ms = ns_to_ms(worst->pause_ns), unhindered_ms = longest_ms / chart_stretch(chart);
    if (!pauses.chosen_count) {
        exam_pass(exam, "the longest pause took %s%s", say_ms(longest_ms).text,
                  longest_ms >= LONG_MS ? ", mostly for want of a core" : "");
        return;
    }

    double time = chart_in_threads(chart, EVIDENCE_COLLECTIONS, pauses.chosen);
    enum severity severity = severity_for(
        unhindered_ms, pauses.chosen_count >= HABIT || time >= HABITUAL_TIME ? LONG_MS : VERY_LONG_MS, CRITICAL_MS);
    struct finding *finding =
        exam_find(exam, severity, 0.2 + time, "The GC stops the process for up to %s", say_ms(longest_ms).text);
    finding_say(finding,
                "It did so %s, for %s in all. The longest was a %s collection of generation %u, which kept "
                "%s alive.",
                say_times((double)pauses.chosen_count).text, say_ms(pauses.chosen).text,
                worst->kind == COLLECTION_BACKGROUND ? "background" : "blocking", worst->generation,
                say_bytes((double)worst->promoted).text);
    explain(finding, chart, worst);
    finding->command =
        command_for(chart, chart->evidence[EVIDENCE_COLLECTIONS].path, "gc-collect", "gc --sort pause_ms");
    // It is the live heap that makes allocating so dear.
    finding->explains = SYMPTOM(WAITING) | SYMPTOM(CPU_HOTSPOT);
    if (pauses.chosen > chart->evidence[EVIDENCE_COLLECTIONS].total / 2)
        finding->explains |= SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(LOH_CHURN);
}

const struct rule long_gc_pauses_rule = {"long-gc-pauses", "single collections stop the process for long", check};
