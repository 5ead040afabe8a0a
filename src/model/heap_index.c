#include "model/heap_index.h"

struct heap_index heap_index_build(const struct heap_graph *graph)
{
    const uint64_t *addresses = graph->addresses;
    struct heap_index index = {addresses};
    for (uint32_t first = 1, end; first < graph->node_count; first = end) {
        uint64_t page = addresses[first] >> HEAP_PAGE_BITS;
        end = first + 1;
        while (end < graph->node_count && addresses[end] >> HEAP_PAGE_BITS == page &&
               addresses[end] > addresses[end - 1])
            end++;
        *map_at(&index.pages, page) = map_pair(first, end - first);
    }
    return index;
}

void heap_index_deinit(struct heap_index *index)
{
    map_deinit(&index->pages);
}
