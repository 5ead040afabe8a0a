// Builds a heap graph from the events of the runtime's heap walk, as they arrive. Of several walks, it takes the first.
#pragma once
#include "decode/trace.h"
#include "model/heap_graph.h"

struct heap_walk;

// It lives as long as the trace.
struct heap_walk *heap_walk_listen(struct trace *trace);

// How many objects have come so far.
uint32_t heap_walk_progress(const struct heap_walk *walk);

// The list of modules may come with another trace. That gets no more events once the walk is gone.
void heap_walk_listen_for_modules(struct heap_walk *walk, struct trace *trace);

// For a runtime that does not name its types, as under Native AOT. The text is borrowed until heap_walk_finish.
struct type_namer {
    void *context;
    struct method (*name)(void *context, uint64_t type_id); // its `module` and `type`, which may be empty
    const char *lack;                                       // why they all will be, or NULL
};
void heap_walk_name_types(struct heap_walk *walk, struct type_namer namer);

// Once, after trace_finish. The graph is sealed, and has a notice if anything is missing. Fails if there was no walk.
struct error *heap_walk_finish(struct heap_walk *walk, struct heap_graph **out);
