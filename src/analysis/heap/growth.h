// Turns the plain comparison of two heaps into a hunt for a leak: which types grew, which of them grew every time, and
// along which paths.
#pragma once
#include "analysis/heap/heap_view.h"

struct heap_series {
    const struct report *const *reports; // of the view `heap`, in the order of time: two or more
    size_t count;
    struct heap_view *first, *last;
};

// `diff` compares the first report with the last. Its table `types` is ranked and gets more columns, and the table
// `paths` is added. `is_brief` keeps that to the few paths that matter.
void heap_explain_growth(struct report *diff, const struct heap_series *series, bool is_brief);
