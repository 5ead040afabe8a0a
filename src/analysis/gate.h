// Rules that make a comparison a gate for CI: `pause_total_ms>+20%`, `self_percent>+5`, `types.bytes>+1MB`.
//
// A rule names a summary field or else a column, and the growth that it allows: in the figure's own unit, or relative
// to its earlier value. `<-` bounds a fall. A sampled figure trips a rule only if its change is also beyond noise.
#pragma once
#include "model/report.h"

struct gate_rule {
    const char *source;
    char *table, *field; // `table` is NULL unless the rule names one
    double allowed;
    enum unit unit; // of `allowed`, if the rule names one; else UNIT_TEXT
    bool is_relative, bounds_fall;
};

// Borrows `source`. Call gate_rule_deinit after an error too.
struct error *gate_rule_parse(const char *source, struct gate_rule *out);
void gate_rule_deinit(struct gate_rule *rule);

// Adds what breaks `rule` to the table `gate` of a report from diff_reports. A rule that cannot be judged is an error.
struct error *gate_check(const struct gate_rule *rule, struct report *diff);

size_t gate_failures(const struct report *diff);
