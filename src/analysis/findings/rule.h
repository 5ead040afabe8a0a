// A rule looks for one kind of fault in a chart. Each has a file of its own, which opens with its thresholds and their
// reasons, and a row in ALL_RULES.
#pragma once
#include <math.h>

#include "analysis/chart/frames.h"
#include "analysis/findings/finding.h"
#include "base/units.h"

// In the order in which they look. WAITING comes late, since it has less to say once the others have found something.
#define ALL_RULES(ROW)                                     \
    ROW(CPU_HOTSPOT, cpu_hotspot_rule)                     \
    ROW(COSTLY_PATTERN, costly_pattern_rule)               \
    ROW(ASYNC_OVERHEAD, async_overhead_rule)               \
    ROW(EXCEPTION_STORM, exception_storm_rule)             \
    ROW(JIT_WARMUP, jit_warmup_rule)                       \
    ROW(DEBUG_BUILD, debug_build_rule)                     \
    ROW(CPU_THROTTLED, cpu_throttled_rule)                 \
    ROW(ALLOCATION_PRESSURE, allocation_pressure_rule)     \
    ROW(BOXING, boxing_rule)                               \
    ROW(LOH_CHURN, loh_churn_rule)                         \
    ROW(INDUCED_GC, induced_gc_rule)                       \
    ROW(LONG_GC_PAUSES, long_gc_pauses_rule)               \
    ROW(HEAP_GROWTH, heap_growth_rule)                     \
    ROW(NATIVE_MEMORY_GROWTH, native_memory_growth_rule)   \
    ROW(MEMORY_LIMIT, memory_limit_rule)                   \
    ROW(THREADPOOL_STARVATION, threadpool_starvation_rule) \
    ROW(LOCK_CONTENTION, lock_contention_rule)             \
    ROW(DEADLOCK, deadlock_rule)                           \
    ROW(SLOW_QUERIES, slow_queries_rule)                   \
    ROW(REPEATED_QUERIES, repeated_queries_rule)           \
    ROW(WAITING, waiting_rule)                             \
    ROW(RECORDING_QUALITY, recording_quality_rule)

#define RULE_ID(id, rule) RULE_##id,
enum rule_id { ALL_RULES(RULE_ID) RULES };
_Static_assert(RULES <= 32, "a set of symptoms has a bit for each rule");

#define SYMPTOM(id) (UINT32_C(1) << RULE_##id)

// Text lasts as long as the chart.
struct finding {
    enum rule_id rule;
    enum severity severity;
    double impact; // from 0 to 1: roughly the share of the process's time or room at stake. It orders equal severities
    const char *title;
    const char *culprit, *callers; // a method, a field or a setting; or NULL
    const char *command;
    struct buffer evidence, advice;

    // Sets of SYMPTOM: the findings that this one explains, wherever they are, and if they have the same culprit.
    uint32_t explains, explains_there;

    // Set by the ranking.
    struct finding *cause;
    bool is_listed;
};

// One rule's look at a chart. The rule ends it with exam_pass, exam_skip or at least one exam_find.
struct exam {
    struct chart *chart;
    enum rule_id rule;
    ARRAY(struct finding) findings; // of all rules so far
    const char *result, *detail;
};

struct rule {
    const char *id, *summary;
    void (*check)(struct exam *exam, struct chart *chart);
    unsigned (*ask)(struct chart *chart); // optional: what would settle the signs in the chart, of enum follow_up
};

#define DECLARE_RULE(id, name) extern const struct rule name;
ALL_RULES(DECLARE_RULE)

// Of the evidence's weight: the share whose stacks have only unnamed frames.
double share_without_names(struct chart *chart, enum evidence kind);

// Each takes a phrase: what was measured, or what is missing.
void exam_pass(struct exam *exam, const char *format, ...) PRINTF(2, 3);
void exam_skip(struct exam *exam, const char *format, ...) PRINTF(2, 3);

// The result lasts until the next call.
struct finding *exam_find(struct exam *exam, enum severity severity, double impact, const char *title, ...)
    PRINTF(4, 5);

// Each adds a sentence.
void finding_say(struct finding *finding, const char *format, ...) PRINTF(2, 3);
void finding_advise(struct finding *finding, const char *format, ...) PRINTF(2, 3);

void finding_blame(struct finding *finding, const struct blame *blame);

// The command that shows `view`, which may have options, of the file at `path`. Without a file, it first records
// `profile`.
const char *command_for(struct chart *chart, const char *path, const char *profile, const char *view);

// The same for a kind of evidence, narrowed to a method unless that is NULL.
const char *command_for_evidence(struct chart *chart, enum evidence kind, const char *method);

// `clrlens BEFORE -p PID AFTER`.
const char *command_for_process(struct chart *chart, const char *before, const char *after);

// `clrlens VERB FILE [FILE] [AFTER]`. The second file may be NULL.
const char *command_for_files(struct chart *chart, const char *verb, const char *first, const char *second,
                              const char *after);

// A further recording costs such a service about half a second of CPU time, so it is spared those on weak signs.
static inline bool serves_many_requests(const struct chart *chart)
{
    return chart_mean(chart, FIGURE_REQUESTS) > 1000;
}

// By Little's law. NaN without those counters.
static inline double mean_request_ms(const struct chart *chart)
{
    double active = chart_mean(chart, FIGURE_ACTIVE_REQUESTS), rate = chart_mean(chart, FIGURE_REQUESTS);
    return active >= 1 ? 1000 * active / rate : active * 0;
}

// A warning from `warning` on, and critical from `critical` on.
static inline enum severity severity_for(double value, double warning, double critical)
{
    return value >= critical ? SEVERITY_CRITICAL : value >= warning ? SEVERITY_WARNING : SEVERITY_INFO;
}

static inline double share_of(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

// Figures for sentences. A number may be anything that a file held.
struct formatted say_percent(double share); // 12%, 0.4%
struct formatted say_number(double number); // 1,234; 2.5; 0.03
struct formatted say_times(double count);   // once, 12 times
struct formatted say_threads(double count); // 1 thread, 2.5 threads
struct formatted say_bytes(double bytes);
struct formatted say_ms(double ms);
