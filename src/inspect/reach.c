// Finds all that the roots reach, or that one object does.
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

struct error *clr_walk_from(struct clr *clr, uint64_t start,
                            bool (*visit)(void *context, const struct clr_object *object), void *context)
{
    struct heap_graph *graph;
    TRY(clr_expect_object(clr, start));
    TRY(clr_graph(clr, &graph));
    AUTO_FREE uint32_t *queue = xcalloc(graph->node_count, sizeof *queue);
    AUTO_FREE uint8_t *marks = xcalloc(graph->node_count, 1);
    queue[0] = heap_index_find(&clr->known.index, start);
    struct clr_object object;
    for (uint32_t i = 0, count = spread(graph, queue, 1, marks); i < count; i++)
        if (clr_object_at(clr, graph->addresses[queue[i]], &object) && !visit(context, &object))
            break;
    return NULL;
}
