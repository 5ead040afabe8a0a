// induced-gc: the app calls GC.Collect.
#include "analysis/findings/rule.h"

// One may follow a start or a batch, with good reason. Two in one recording are a habit.
enum { HABIT = 2 };
// Of the time.
#define CRITICAL_PAUSES 0.2

// A heap snapshot induces a collection too, from a thread without managed frames.
static bool is_induced(const struct chart *chart, const struct clue *clue)
{
    uint32_t leaf = stack_table_node(&chart->names.stacks, clue->stack).frame;
    return collection_is_induced(&chart->collections.items[clue->kind]) &&
           (method_table_get(&chart->names.methods, leaf).kind != METHOD_MARKER || !chart->heap.snapshots);
}

static void check(struct exam *exam, struct chart *chart)
{
    if (!chart_has(chart, EVIDENCE_COLLECTIONS)) {
        exam_skip(exam, "collections were not recorded");
        return;
    }
    struct blame blame = chart_blame(chart, EVIDENCE_COLLECTIONS, (struct sieve){.keeps = is_induced});
    if (!blame.chosen_count) {
        exam_pass(exam, "nothing called GC.Collect");
        return;
    }
    double paused = chart_in_threads(chart, EVIDENCE_COLLECTIONS, blame.chosen);
    struct finding *finding =
        exam_find(exam, blame.chosen_count >= HABIT ? severity_for(paused, 0, CRITICAL_PAUSES) : SEVERITY_INFO,
                  0.15 + paused, "The app forces garbage collections");
    finding_blame(finding, &blame);
    finding_say(finding, "%s of %s collections were asked for, and paused every thread for %s in all (%s of the time).",
                say_number((double)blame.chosen_count).text, say_number((double)chart->collections.count).text,
                say_ms(blame.chosen).text, say_percent(paused).text);
    if (blame.callee && strstr(blame.callee, "MemoryPressure"))
        finding_advise(finding, "GC.AddMemoryPressure asks for them. Dispose of the native memory, and drop the call.");
    else
        finding_advise(finding,
                       "Remove the call%s%s. The GC knows better when to run, and it frees nothing that is "
                       "still referenced.",
                       blame.callee ? " of " : "", blame.callee ? blame.callee : "");
    finding->command = command_for_evidence(chart, EVIDENCE_COLLECTIONS, NULL);
    if (blame.chosen > chart->evidence[EVIDENCE_COLLECTIONS].total / 2)
        finding->explains = SYMPTOM(LONG_GC_PAUSES) |
                            (paused > chart_gc_share(chart) * 0.8 && paused >= 0.05 ? SYMPTOM(ALLOCATION_PRESSURE) : 0);
    finding->explains_there = SYMPTOM(CPU_HOTSPOT) | SYMPTOM(WAITING);
}

const struct rule induced_gc_rule = {"induced-gc", "the app calls GC.Collect", check};
