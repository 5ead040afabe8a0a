// loh-churn: short-lived objects of 85,000 bytes and more, which only a full collection can free.
#include "analysis/findings/rule.h"
#include "decode/allocations.h"

// Full collections for each second. A healthy service has one in minutes.
#define COSTLY_COLLECTIONS 0.5
enum { LEAST_COLLECTIONS = 2 };
// A large heap has a large budget, and collects rarely. Then the bytes tell.
#define COSTLY_RATE (20.0 * MIB)
#define CRITICAL_PAUSES 0.3

static bool is_for_large_objects(const struct chart *chart, const struct clue *clue)
{
    return name_is_among(collection_reason(&chart->collections.items[clue->kind]),
                         NAMES("AllocLarge", "OutOfSpaceLOH"));
}

static bool is_large(const struct chart *chart, const struct clue *clue)
{
    (void)chart;
    return clue->kind & ALLOCATION_LARGE;
}

static void check(struct exam *exam, struct chart *chart)
{
    if (!chart_has(chart, EVIDENCE_COLLECTIONS) && !chart_has(chart, EVIDENCE_ALLOCATIONS)) {
        exam_skip(exam, "collections were not recorded");
        return;
    }
    struct blame pauses = chart_blame(chart, EVIDENCE_COLLECTIONS, (struct sieve){.keeps = is_for_large_objects});
    struct blame objects = chart_blame(chart, EVIDENCE_ALLOCATIONS, (struct sieve){.keeps = is_large});
    double frequency = share_of((double)pauses.chosen_count, chart->evidence[EVIDENCE_COLLECTIONS].seconds);
    double rate = share_of(objects.chosen, chart->evidence[EVIDENCE_ALLOCATIONS].seconds);
    bool collects = pauses.chosen_count >= LEAST_COLLECTIONS && frequency >= COSTLY_COLLECTIONS;
    if (!collects && !(rate >= COSTLY_RATE)) {
        exam_pass(exam, "large objects set off %s collections", say_number((double)pauses.chosen_count).text);
        return;
    }

    double paused = fmax(chart_in_threads(chart, EVIDENCE_COLLECTIONS, pauses.chosen), 0);
    struct finding *finding = exam_find(exam, severity_for(paused, 0, CRITICAL_PAUSES), 0.15 + paused,
                                        "Large objects keep forcing full collections");
    finding_blame(finding, objects.method ? &objects : &pauses);
    if (objects.label)
        finding_say(finding, "%s a second go to the large object heap, most of it as %s.", say_bytes(rate).text,
                    objects.label);
    if (pauses.chosen_count)
        finding_say(finding,
                    "Large objects set off %s full collections a second, which paused the process for %s of "
                    "the time.",
                    say_number(frequency).text, say_percent(paused).text);
    finding_advise(finding,
                   "Rent the buffer from ArrayPool, reuse it, or stream the data in pieces of under 85,000 bytes.");
    finding->command = objects.method ? command_for_evidence(chart, EVIDENCE_ALLOCATIONS, objects.method)
                                      : command_for_evidence(chart, EVIDENCE_COLLECTIONS, NULL);
    finding->explains_there = SYMPTOM(CPU_HOTSPOT) | SYMPTOM(ALLOCATION_PRESSURE);
    bool is_most = objects.chosen > chart->evidence[EVIDENCE_ALLOCATIONS].total / 2 ||
                   pauses.chosen_count > chart->collections.count / 2;
    finding->explains = is_most ? SYMPTOM(ALLOCATION_PRESSURE) : 0;
}

static unsigned ask(struct chart *chart)
{
    struct sieve sieve = {.keeps = is_for_large_objects};
    return chart_blame(chart, EVIDENCE_COLLECTIONS, sieve).chosen_count ? FOLLOW_ALLOCATIONS : 0;
}

const struct rule loh_churn_rule = {"loh-churn", "short-lived large objects force full collections", check, ask};
