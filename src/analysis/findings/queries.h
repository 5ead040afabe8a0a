// What the two rules on database commands share.
#pragma once
#include "analysis/findings/rule.h"

// A query's cost shows as waiting, or in the driver and the mapper, or as the work of an embedded database.
#define SYMPTOMS_OF_QUERIES SYMPTOM(WAITING)
#define SYMPTOMS_AT_QUERIES                                                                                   \
    (SYMPTOM(THREADPOOL_STARVATION) | SYMPTOM(CPU_HOTSPOT) | SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(BOXING) | \
     SYMPTOM(COSTLY_PATTERN) | SYMPTOM(JIT_WARMUP))

// The table `statements` of the view `database`. If there is none, ends the exam and returns NULL.
const struct table *queries_begin(struct exam *exam);

// On one line, and cut in the middle if it is long.
const char *queries_quote(struct chart *chart, const char *statement);
