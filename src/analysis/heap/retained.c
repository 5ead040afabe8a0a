#include "analysis/heap/retained.h"

double *heap_retained_bytes(const struct heap_graph *graph, const struct heap_tree *dominators)
{
    double *retained = xcalloc(graph->node_count, sizeof *retained);
    for (uint32_t i = dominators->count; i--;) {
        uint32_t node = dominators->order[i];
        retained[node] += heap_bytes(graph, node);
        retained[dominators->parents[node]] += retained[node];
    }
    return retained;
}

// The tree's nodes depth first, so that those below one follow it. `below` is set to how many they are, by node.
static uint32_t *list_depth_first(const struct heap_graph *graph, const struct heap_tree *tree, uint32_t *below)
{
    for (uint32_t i = tree->count; i--;)
        below[tree->parents[tree->order[i]]] += below[tree->order[i]] + 1;
    uint32_t *list = xcalloc(tree->count + 1, sizeof *list);
    AUTO_FREE uint32_t *next_places = xcalloc(graph->node_count, sizeof *next_places); // of each node's next child
    for (uint32_t i = 0; i < tree->count; i++) {
        uint32_t node = tree->order[i], *place = &next_places[tree->parents[node]];
        list[*place] = node;
        next_places[node] = *place + 1;
        *place += below[node] + 1;
    }
    return list;
}

uint8_t *heap_outermost_of_types(const struct heap_graph *graph, const struct heap_tree *dominators)
{
    AUTO_FREE uint32_t *below = xcalloc(graph->node_count, sizeof *below);
    AUTO_FREE uint32_t *list = list_depth_first(graph, dominators, below);
    AUTO_FREE uint32_t *covered = xcalloc(graph->type_table.count, sizeof *covered); // by type: up to which place
    uint8_t *outermost = bits_create(graph->node_count);
    for (uint32_t place = 0; place < dominators->count; place++) {
        uint32_t node = list[place], *end = &covered[graph->types[node]];
        if (place >= *end) {
            bits_set(outermost, node);
            *end = place + 1 + below[node];
        }
    }
    return outermost;
}
