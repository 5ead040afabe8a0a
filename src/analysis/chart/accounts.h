// The kernel's accounts in one of our recordings, for a chart.
#pragma once
#include "analysis/chart/readings.h"

struct trace_accounts;

// The result belongs to the trace. Figures go to `readings`.
struct trace_accounts *trace_accounts_listen(struct trace *trace, struct readings *readings);

// After the trace has finished.
void trace_accounts_enter(const struct trace_accounts *accounts, bool is_burdened, struct chart *chart);
