// The .gcdump files of PerfView, Visual Studio and dotnet-gcdump.
//
// What the format has no place for travels where their readers pass over it: notices in the log, and dependent handles
// in a node that nothing refers to.
#pragma once
#include "base/cursor.h"
#include "base/output.h"
#include "model/heap_graph.h"

// Gives a sealed graph, which does not borrow from `file`.
struct error *gcdump_read(struct cursor file, struct heap_graph **out);

// `graph` is sealed, and not sampled. Refuses one that the format's 32-bit offsets cannot describe.
struct error *gcdump_write(const struct heap_graph *graph, struct output *out);
