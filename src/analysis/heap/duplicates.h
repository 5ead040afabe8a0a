// Strings that are on the heap more than once.
#pragma once
#include "analysis/heap/heap_view.h"

// Adds the table `strings` and its sum, if the heap's source has the contents of objects.
void heap_add_duplicate_strings(struct heap_view *view, struct report *report);
