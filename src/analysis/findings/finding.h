// The doctor's findings: runs every rule on a chart, and ranks what they find, each cause above its symptoms.
#pragma once
#include "analysis/chart/chart.h"

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL };

// "info", "warning", "critical". Ends in NULL.
extern const char *const severity_names[];

// What a visit may record beyond its cheap events.
enum follow_up {
    FOLLOW_ALLOCATIONS = 1 << 0,
    FOLLOW_THREADS = 1 << 1,  // wall time
    FOLLOW_REQUESTS = 1 << 2, // with their database commands
    FOLLOW_AWAITS = 1 << 3,
    FOLLOW_BRIEFLY = 1 << 4, // requests are so many that a moment of them is enough, and more would cost
};

// What the signs in a finished chart call for.
unsigned findings_follow_ups(struct chart *chart);

// The view `doctor` of a finished chart, with the tables `findings` and `checks`. docs/doctor.md has their columns.
struct report *findings_report(struct chart *chart);

// Whether such a report has a finding of this severity, or a worse one.
bool findings_reach(const struct report *report, enum severity severity);

// For help: a line for each rule.
void findings_describe_rules(struct buffer *out);
