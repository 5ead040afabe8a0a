// boxing: value types are copied to the heap, as when they pass through `object` or an interface.
#include "analysis/findings/rule.h"
#include "base/text.h"

// Boxes are tiny, so with this share of the bytes they are most of the objects.
#define COSTLY_SHARE 0.3
// About 400,000 boxes a second.
#define COSTLY_RATE (10.0 * MIB)
#define NOTABLE_RATE (2.0 * MIB)
enum { LEAST_SAMPLES = 10 };

// A value type is on the heap under its own name only in a box.
static bool is_box(const struct chart *chart, const struct clue *clue)
{
    static const char *const primitives[] = {
        "Boolean", "Byte",   "SByte",  "Char",   "Int16",   "UInt16",   "Int32",    "UInt32", "Int64",
        "UInt64",  "Single", "Double", "IntPtr", "Decimal", "DateTime", "TimeSpan", "Guid",   "DateTimeOffset",
    };
    const char *type = clue->label;
    if (text_ends_with(type, "[]") || text_ends_with(type, ",]"))
        return false;
    for (size_t i = 0; i < COUNT_OF(primitives) && text_starts_with(type, "System."); i++)
        if (text_equal(type + strlen("System."), primitives[i]))
            return true;
    return name_is_among(type, NAMES("System.ValueTuple`", "System.Collections.Generic.KeyValuePair`", "Enumerator[",
                                     "System.Collections.DictionaryEntry")) ||
           (!text_equal(type, "System.__Canon") && interner_find(&chart->value_types, type, strcspn(type, "[")));
}

static void check(struct exam *exam, struct chart *chart)
{
    double rate = chart_allocation_rate(chart);
    if (!chart_has(chart, EVIDENCE_ALLOCATIONS)) {
        if (rate < COSTLY_RATE)
            exam_pass(exam, "too little is allocated for it to matter");
        else
            exam_skip(exam, "there are no allocation samples");
        return;
    }
    struct blame blame = chart_blame(chart, EVIDENCE_ALLOCATIONS, (struct sieve){.keeps = is_box});
    double share = share_of(blame.chosen, chart->evidence[EVIDENCE_ALLOCATIONS].total);
    double free_rate = chart_unhindered(chart, share * rate);
    if (share < COSTLY_SHARE || blame.chosen_count < LEAST_SAMPLES || free_rate < NOTABLE_RATE) {
        if (chart->is_aot && rate >= COSTLY_RATE)
            exam_skip(exam, "Native AOT does not tell which of your types are structs");
        else
            exam_pass(exam, "boxes are %s of the allocated bytes", say_percent(share).text);
        return;
    }

    struct finding *finding = exam_find(exam, severity_for(free_rate, COSTLY_RATE, INFINITY), share,
                                        "Boxed values are %s of all that is allocated", say_percent(share).text);
    finding_blame(finding, &blame);
    finding_say(finding, "%s a second go into boxes, most of them for %s.", say_bytes(share * rate).text, blame.label);
    struct sieve comparing = {
        chart_mark(chart, REACH_BELOW_SITE,
                   NAMES("System.Collections.Generic.ObjectEqualityComparer", "System.ValueType.")),
        .keeps = is_box};
    if (chart_blame(chart, EVIDENCE_ALLOCATIONS, comparing).chosen > blame.chosen / 3)
        finding_advise(finding, "The struct is compared through `object`. Implement IEquatable<T> and GetHashCode, or "
                                "make it a record struct.");
    else
        finding_advise(finding, "Keep the value's own type: use generic collections and methods in place of `object`, "
                                "ArrayList, Hashtable or an interface.");
    finding->command = command_for_evidence(chart, EVIDENCE_ALLOCATIONS, blame.method);
    finding->explains = SYMPTOM(ALLOCATION_PRESSURE);
    finding->explains_there = SYMPTOM(CPU_HOTSPOT);
}

const struct rule boxing_rule = {"boxing", "value types are copied to the heap", check};
