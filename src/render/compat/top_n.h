// The layout of `dotnet-trace report topN`.
#pragma once
#include "base/output.h"
#include "model/report.h"

struct top_n_style {
    bool inclusive;
    bool verbose; // names whole, over as many lines as they need
};

// `methods` is a stack view's table with raw names, sorted as it should be shown.
void render_top_n(const struct table *methods, const struct top_n_style *style, struct output *output);
