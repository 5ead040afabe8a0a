// What a trace's lists of methods and modules say of the app: how its code was compiled, which of its types are value
// types, and whether it talks to a database.
#pragma once
#include "analysis/chart/chart.h"

struct trace_code;

// The result belongs to the trace.
struct trace_code *trace_code_listen(struct trace *trace);

// After the trace has finished.
void trace_code_enter(const struct trace_code *code, struct chart *chart);
