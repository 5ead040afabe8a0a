// The layout of `dotnet-gcdump report`. Its bytes are a type's total, where Microsoft's are those of one instance.
#pragma once
#include "base/output.h"
#include "model/report.h"

// `heap` is a report of the view `histogram`, sorted as it should be shown.
void render_heap_stat(const struct report *heap, struct output *out);
