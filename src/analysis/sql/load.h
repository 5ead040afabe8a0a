// Fills a store's tables in one pass over a trace.
#pragma once
#include "analysis/view.h"

// For `view_options.store`. Its report has only warnings.
extern const struct view sql_load_view;
