// What a page shows of a heap, beyond its views' reports.
#pragma once
#include "analysis/heap/heap_view.h"

// The dominator tree as a profile, which the view owns.
const struct profile *heap_page_profile(struct heap_view *view);

// Adds the table `roots`: for each of the largest types, the heaviest of the shortest paths to its objects.
void heap_page_add_roots(struct heap_view *view, struct report *report);
