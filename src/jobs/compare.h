// Compares two recordings, or two folders of them, through one view.
#pragma once
#include "analysis/diff.h"
#include "analysis/gate.h"
#include "jobs/analyse.h"

enum denominator { PER_RUN, PER_SECOND, PER_REQUEST, PER_OPERATION };

// By enum denominator. Ends in NULL.
extern const char *const denominator_names[];

struct compare_options {
    const struct view *view;
    struct view_options view_options;
    enum denominator per;
    const struct gate_rule *rules;
    size_t rule_count;
    struct name_list between; // heap snapshots from between the two
    bool is_brief;            // for text

    // Optional: is shown each pair, before and after, once it has been compared.
    void (*compared)(void *context, const struct analysis *const analyses[2], const struct diff_side sides[2]);
    void *context;
};

// For folders, files are paired by name, without extensions, and each pair is a section. `*out_failures` counts what
// broke the rules.
struct error *compare_run(const char *before, const char *after, const struct compare_options *options,
                          struct report **out, size_t *out_failures);
