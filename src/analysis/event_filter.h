// --provider and --event.
#pragma once
#include "analysis/view.h"

bool event_filter_passes(const struct view_options *options, const struct event_type *type);

// Says which of them match nothing in the finished trace, and what comes nearest.
void event_filter_warn(const struct view_options *options, const struct trace *trace, struct report *report);
