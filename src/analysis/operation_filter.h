// --activity and --trace-id, and for a view of operations also --from and --to.
#pragma once
#include "analysis/view.h"
#include "decode/operations.h"

struct operation_filter {
    const struct trace *trace;
    struct operations *operations;
    const struct pattern *activity;  // or NULL
    const char *trace_id;            // likewise
    ARRAY(struct judged_name) names; // by name id
    bool met_activity, met_trace_id;
};

struct operation_filter operation_filter_for(const struct trace *trace, struct operations *operations,
                                             const struct view_options *options);
void operation_filter_deinit(struct operation_filter *filter);

// Whether it has neither of the two options.
bool operation_filter_is_open(const struct operation_filter *filter);

// An operation passes with those that it is within. NULL passes only an open filter.
bool operation_filter_passes(struct operation_filter *filter, const struct operation *operation);

// Likewise, and its outermost operation began in the chosen time.
bool operation_filter_selects(struct operation_filter *filter, const struct operation *operation);

// Says so if an option matched nothing.
void operation_filter_warn(const struct operation_filter *filter, struct report *report);
