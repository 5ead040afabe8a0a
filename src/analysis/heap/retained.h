// Retained sizes: what the next collection would free if an object were gone.
#pragma once
#include "analysis/heap/tree.h"

// By node: its own bytes, and those of all that it dominates. The caller frees it.
double *heap_retained_bytes(const struct heap_graph *graph, const struct heap_tree *dominators);

// A bit for each node of the tree that has none of its own type above it. Their retained sizes add up to their type's,
// with nothing counted twice. The caller frees it.
uint8_t *heap_outermost_of_types(const struct heap_graph *graph, const struct heap_tree *dominators);
