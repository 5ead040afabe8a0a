// Adds to the comparison of two heaps what grew and where, with the help of any snapshots from between them.
#pragma once
#include "jobs/analyse.h"

// Does nothing to a comparison of anything else, but refuses `between`. `is_brief` is as for heap_explain_growth.
struct error *heap_diff_explain(const struct analysis *first, struct name_list between, const struct analysis *last,
                                bool is_brief, struct report *diff);
