// Finds an object by its address, for a source that knows references as addresses.
//
// It relies on the order of a heap walk, in which the objects of one page follow each other by address. So it needs an
// entry for each page, and none for each object.
#pragma once
#include "model/heap_graph.h"

enum { HEAP_PAGE_BITS = 12 };

struct heap_index {
    const uint64_t *addresses;
    struct map pages; // page -> its first node, and how many begin in it
};

// Holds until the graph changes.
struct heap_index heap_index_build(const struct heap_graph *graph);
void heap_index_deinit(struct heap_index *index);

// The object that begins at `address`, or HEAP_NOWHERE.
static inline uint32_t heap_index_find(const struct heap_index *index, uint64_t address)
{
    uint64_t page = map_get(&index->pages, address >> HEAP_PAGE_BITS);
    uint32_t first = (uint32_t)(page >> 32), count = (uint32_t)page;
    if (!count)
        return HEAP_NOWHERE;
    // Neighbours tend to be of one size, which makes this guess good.
    uint32_t node = first + (uint32_t)((address & ((1U << HEAP_PAGE_BITS) - 1)) * count >> HEAP_PAGE_BITS);
    while (node > first && index->addresses[node] > address)
        node--;
    while (node < first + count - 1 && index->addresses[node] < address)
        node++;
    return index->addresses[node] == address ? node : HEAP_NOWHERE;
}
