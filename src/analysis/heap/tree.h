// A tree over the nodes that the roots of a heap reach: of shortest paths, or of dominators.
#pragma once
#include "model/heap_graph.h"

struct heap_tree {
    uint32_t *parents; // by node. HEAP_NOWHERE at the top, and for a node outside the tree
    uint32_t *order;   // the tree's nodes, each behind its parent
    uint32_t count;
};

void heap_tree_deinit(struct heap_tree *tree);

// Makes the roots say what really holds each object, before anything else looks at them. A second call changes nothing.
void heap_settle_roots(struct heap_graph *graph);

// Each object hangs from the earliest kind of root that reaches it, by a shortest path. `cut` is NULL, or has a bit for
// each edge that is not to be followed.
struct heap_tree heap_shortest_paths(const struct heap_graph *graph, const uint8_t *cut);

// An object's parent is its immediate dominator: the nearest node that every path from a root to it passes through.
// Roots are at the top, and so is an object that no one root dominates.
struct heap_tree heap_dominators(const struct heap_graph *graph);

static inline uint8_t *bits_create(size_t count)
{
    return xcalloc(count / 8 + 1, 1);
}

static inline bool bits_get(const uint8_t *bits, size_t index)
{
    return bits[index / 8] >> index % 8 & 1;
}

static inline void bits_set(uint8_t *bits, size_t index)
{
    bits[index / 8] |= (uint8_t)(1U << index % 8);
}
