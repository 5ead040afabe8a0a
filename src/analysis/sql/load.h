// Fills a store's tables in one pass over a trace, or from a heap.
#pragma once
#include "analysis/view.h"

// For `view_options.store`. Their reports have only warnings.
extern const struct view sql_load_view, sql_load_heap_view;
