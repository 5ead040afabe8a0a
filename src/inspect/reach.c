// Searches the heap graph: forwards from roots or from an object, and backwards from an object to its roots.
#include <inttypes.h>

#include "inspect/internal.h"

// Sets `marks` for all that the first `count` of `queue` reach, and lists them there. Returns how many there are then.
static uint32_t spread(const struct heap_graph *graph, uint32_t *queue, uint32_t count, uint8_t *marks)
{
    marks[HEAP_NOWHERE] = true;
    for (uint32_t i = 0; i < count; i++)
        marks[queue[i]] = true;
    for (uint32_t done = 0; done < count; done++) {
        heap_each_edge (edge, graph, queue[done]) {
            if (!marks[graph->edges[edge]]) {
                marks[graph->edges[edge]] = true;
                queue[count++] = graph->edges[edge];
            }
        }
    }
    marks[HEAP_NOWHERE] = false;
    return count;
}

struct error *clr_mark(struct clr *clr)
{
    struct heap_graph *graph;
    TRY(clr_graph(clr, &graph));
    if (clr->known.marks)
        return NULL;
    AUTO_FREE uint32_t *queue = xcalloc(graph->node_count, sizeof *queue);
    uint32_t count = 0;
    for (uint32_t root = graph->first_root; root < graph->node_count; root++)
        queue[count++] = root;
    clr->known.marks = xcalloc(graph->node_count, 1);
    spread(graph, queue, count, clr->known.marks);
    return NULL;
}

bool clr_is_live(const struct clr *clr, uint64_t address)
{
    return clr->known.marks && clr->known.marks[heap_index_find(&clr->known.index, address)];
}

static struct error *find_node(struct clr *clr, uint64_t address, struct heap_graph **out_graph, uint32_t *out)
{
    TRY(clr_graph(clr, out_graph));
    *out = heap_index_find(&clr->known.index, address);
    if (*out != HEAP_NOWHERE)
        return NULL;
    struct error *err = error_create(ERROR_INPUT, "no object begins at %" PRIx64, address);
    uint32_t around = clr_node_around(clr, address);
    return around ? error_hint(err, "that is inside the %s at %" PRIx64, heap_type_of(*out_graph, around)->name, (*out_graph)->addresses[around])
                  : error_hint(err, "`dumpheap -type NAME` lists the addresses of a type's objects");
}

struct error *clr_walk_from(struct clr *clr, uint64_t start, bool (*visit)(void *context, const struct clr_object *object), void *context)
{
    struct heap_graph *graph;
    uint32_t node;
    TRY(find_node(clr, start, &graph, &node));
    AUTO_FREE uint32_t *queue = xcalloc(graph->node_count, sizeof *queue);
    AUTO_FREE uint8_t *marks = xcalloc(graph->node_count, 1);
    queue[0] = node;
    struct clr_object object;
    for (uint32_t i = 0, count = spread(graph, queue, 1, marks); i < count; i++)
        if (clr_object_at(clr, graph->addresses[queue[i]], &object) && !visit(context, &object))
            break;
    return NULL;
}

// By node: the next object on a shortest way to `target`, or HEAP_NOWHERE. The caller frees it.
static uint32_t *find_ways_to(const struct heap_graph *graph, uint32_t target)
{
    uint32_t count = graph->first_root, edge_count = graph->first_edges[count];
    AUTO_FREE uint32_t *starts = xcalloc((size_t)count + 1, sizeof *starts), *holders = xcalloc((size_t)edge_count + 1, sizeof *holders);
    for (uint32_t edge = 0; edge < edge_count; edge++)
        starts[graph->edges[edge]]++;
    for (uint32_t node = 1; node <= count; node++)
        starts[node] += starts[node - 1];
    for (uint32_t node = count; --node;)
        heap_each_edge (edge, graph, node)
            holders[--starts[graph->edges[edge]]] = node;

    uint32_t *next = xcalloc(count, sizeof *next);
    AUTO_FREE uint32_t *queue = xcalloc(count, sizeof *queue);
    queue[0] = next[target] = target;
    for (uint32_t done = 0, queued = 1; done < queued; done++) {
        for (uint32_t node = queue[done], i = starts[node]; i < starts[node + 1]; i++) {
            if (!next[holders[i]]) {
                next[holders[i]] = node;
                queue[queued++] = holders[i];
            }
        }
    }
    return next;
}

struct error *clr_paths_to(struct clr *clr, uint64_t target, bool (*visit)(void *context, const struct clr_path *path), void *context)
{
    struct heap_graph *graph;
    uint32_t last;
    TRY(find_node(clr, target, &graph, &last));
    AUTO_FREE uint32_t *next = find_ways_to(graph, last);
    AUTO_ARRAY ARRAY(uint64_t) objects = {0};
    array_each (root, &clr->known.roots) {
        objects.count = 0;
        for (uint32_t node = heap_index_find(&clr->known.index, root->object); next[node]; node = node == last ? HEAP_NOWHERE : next[node])
            *array_push(&objects) = graph->addresses[node];
        if (objects.count && !visit(context, &(struct clr_path){root, objects.items, objects.count}))
            break;
    }
    return NULL;
}
