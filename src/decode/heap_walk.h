// Builds a heap graph from the events of the runtime's heap walk, as they arrive. Of several walks, it takes the first.
#pragma once
#include "decode/trace.h"
#include "model/heap_graph.h"

struct heap_walk;

// It lives as long as the trace.
struct heap_walk *heap_walk_listen(struct trace *trace);

// How many objects have come so far.
uint32_t heap_walk_progress(const struct heap_walk *walk);

struct heap_walk_result {
    struct heap_graph *graph; // sealed, and the caller's. It has a notice if anything is missing
    int64_t pause_ns;         // for which the walk and its collection stopped the process, or 0 if that is not known
};

// Once, after trace_finish. Fails if the trace holds no walk.
struct error *heap_walk_finish(struct heap_walk *walk, struct heap_walk_result *out);
