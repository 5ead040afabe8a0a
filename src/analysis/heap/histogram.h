// Counts and bytes by type, of every object whether it is reachable or not. It follows no reference, and so is fast.
#pragma once
#include "model/heap_graph.h"

// Its field `nodes` is what Microsoft's tool calls the number of objects: that includes the nodes that name the roots.
struct report *heap_histogram(const struct heap_graph *graph);
