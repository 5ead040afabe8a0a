// Stands watch over one process: keeps its metrics, its exceptions and its rules as the settings want them, with as few
// sessions as will do. It is the subject's `attendant` for as long as it lives.
#pragma once
#include "monitor/rules/rule.h"
#include "monitor/watch/metrics.h"

struct attendant;
struct attendant *attendant_create(struct site *site, struct subject *subject);
void attendant_destroy(struct attendant *attendant);

// After the settings or the process's identity have changed. A rule that is the same as before keeps its state.
void attendant_adjust(struct attendant *attendant);

// Begins the history of exceptions, unless the settings forbid it.
void attendant_keep_exceptions(struct attendant *attendant);

const struct metrics *attendant_metrics(const struct attendant *attendant);

// NULL past the last.
struct rule *attendant_rule(const struct attendant *attendant, size_t index);
