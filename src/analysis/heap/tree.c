#include "analysis/heap/tree.h"

#include "base/text.h"

struct search {
    const struct heap_graph *graph;
    const uint8_t *cut;
    struct heap_tree tree;
    uint32_t done; // the nodes of `order` whose edges have been followed
};

void heap_tree_deinit(struct heap_tree *tree)
{
    free(tree->parents);
    free(tree->order);
}

static struct search search_begin(const struct heap_graph *graph, const uint8_t *cut)
{
    return (struct search){
        graph, cut, {xcalloc(graph->node_count, sizeof(uint32_t)), xcalloc(graph->node_count, sizeof(uint32_t))}};
}

static inline bool is_new(const struct search *search, uint32_t node)
{
    return node != HEAP_NOWHERE && !search->tree.parents[node];
}

static inline void visit(struct heap_tree *tree, uint32_t node, uint32_t parent)
{
    tree->parents[node] = parent;
    tree->order[tree->count++] = node;
}

// Breadth first, from the nodes that have been visited so far.
static void spread(struct search *search)
{
    const struct heap_graph *graph = search->graph;
    for (; search->done < search->tree.count; search->done++) {
        uint32_t node = search->tree.order[search->done];
        heap_each_edge (edge, graph, node)
            if (is_new(search, graph->edges[edge]) && !(search->cut && bits_get(search->cut, edge)))
                visit(&search->tree, graph->edges[edge], node);
    }
}

// From the roots of the kinds before `limit`, a kind at a time. Returns the first root that is left.
static uint32_t spread_from_roots(struct search *search, unsigned limit)
{
    const struct heap_graph *graph = search->graph;
    uint32_t root = graph->first_root;
    for (; root < graph->node_count && heap_type_of(graph, root)->root_kind < limit; root++) {
        if (heap_type_of(graph, root)->root_kind != heap_type_of(graph, root - 1)->root_kind)
            spread(search);
        visit(&search->tree, root, HEAP_NOWHERE);
    }
    spread(search);
    return root;
}

struct heap_tree heap_shortest_paths(const struct heap_graph *graph, const uint8_t *cut)
{
    struct search search = search_begin(graph, cut);
    spread_from_roots(&search, ROOT_UNKNOWN + 1);
    return search.tree;
}

static void drop_edges_to(struct heap_graph *graph, uint32_t node, const uint8_t *targets)
{
    heap_each_edge (edge, graph, node)
        if (bits_get(targets, graph->edges[edge]))
            graph->edges[edge] = HEAP_NOWHERE;
}

// The runtime keeps static fields in arrays of its own, which it holds by other roots. A field and its slot are one
// reference, and counted twice they would leave the field retaining nothing.
static void drop_slots_of_statics(struct heap_graph *graph)
{
    AUTO_FREE uint8_t *statics = bits_create(graph->node_count), *cleared = bits_create(graph->node_count);
    for (uint32_t root = graph->first_root; root < graph->node_count; root++) {
        bool is_static = heap_type_of(graph, root)->root_kind <= ROOT_THREAD_STATIC;
        heap_each_edge (edge, graph, root) {
            uint32_t object = graph->edges[edge];
            if (is_static) {
                bits_set(statics, object);
            } else if (!bits_get(statics, object) && !bits_get(cleared, object) &&
                       text_equal(heap_type_of(graph, object)->name, "System.Object[]")) {
                drop_edges_to(graph, object, statics);
                bits_set(cleared, object);
            }
        }
    }
}

// Whether `object` had no holder yet. From now on it has, and so has all that it reaches.
static bool adopt(struct search *search, uint32_t object)
{
    if (!is_new(search, object))
        return false;
    visit(&search->tree, object, object);
    spread(search);
    return true;
}

// What survived a full collection is held by something, even if the runtime did not tell by what. Objects that nothing
// refers to go first, so that the others keep their holders. What is left after them lies on cycles.
static void adopt_orphans(struct heap_graph *graph, struct search *search)
{
    AUTO_FREE uint8_t *referred = bits_create(graph->node_count);
    for (uint32_t node = 1; node < graph->first_root; node++)
        if (is_new(search, node))
            heap_each_edge (edge, graph, node)
                bits_set(referred, graph->edges[edge]);
    for (int pass = 0; pass < 2; pass++)
        for (uint32_t node = 1; node < graph->first_root; node++)
            if ((pass || !bits_get(referred, node)) && adopt(search, node))
                heap_graph_add_root(graph, ROOT_UNKNOWN, "", node);
    heap_graph_seal(graph);
}

void heap_settle_roots(struct heap_graph *graph)
{
    drop_slots_of_statics(graph);
    struct search search = search_begin(graph, NULL);
    for (uint32_t root = spread_from_roots(&search, ROOT_DEPENDENT); root < graph->node_count; root++)
        heap_each_edge (edge, graph, root)
            if (!adopt(&search, graph->edges[edge]))
                graph->edges[edge] = HEAP_NOWHERE;
    if (graph->origin.all_alive)
        adopt_orphans(graph, &search);
    heap_tree_deinit(&search.tree);
}
