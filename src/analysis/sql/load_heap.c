// Fills a store's tables from a heap. They hold the reachable objects, as the views do.
#include <inttypes.h>
#include <stdio.h>

#include "analysis/heap/heap_view.h"
#include "analysis/sql/load.h"
#include "analysis/sql/store.h"

static struct value object_id(const struct heap_graph *graph, uint32_t node)
{
    return node != HEAP_NOWHERE && node < graph->first_root ? value_integer(node) : value_none();
}

static void load_objects(struct heap_view *view, struct sql_store *store)
{
    const struct heap_graph *graph = view->graph;
    const double *retained = heap_view_retained(view);
    size_t hint = 0;
    for (uint32_t node = 1; node < graph->first_root; node++) {
        if (!view->shortest.parents[node])
            continue;
        char address[24] = "";
        if (store->inserts[SQL_OBJECTS])
            snprintf(address, sizeof address, "0x%" PRIx64, graph->addresses[node]);
        SQL_STORE_ADD(store, SQL_OBJECTS, value_integer(node), value_text(address), value_integer(graph->types[node]),
                      value_text(heap_type_of(graph, node)->name), value_whole((double)heap_size(graph, node)),
                      value_whole(retained[node]),
                      value_text(heap_generation_names[heap_generation_of(graph, node, &hint)]),
                      object_id(graph, view->shortest.parents[node]), object_id(graph, view->dominators.parents[node]));
    }
}

static void load_types(struct heap_view *view, struct sql_store *store)
{
    AUTO_FREE struct type_sums *sums = heap_view_sum_types(view);
    for (uint32_t id = 1; id < view->graph->type_table.count; id++) {
        const struct heap_type *type = &view->graph->type_table.items[id];
        if (sums[id].count > 0)
            SQL_STORE_ADD(store, SQL_TYPES, value_integer(id), value_text(type->name), value_text(type->module),
                          value_whole(sums[id].count), value_whole(sums[id].bytes), value_whole(sums[id].retained));
    }
}

static void load_references(const struct heap_view *view, struct sql_store *store)
{
    const struct heap_graph *graph = view->graph;
    SCOPED(buffer) struct buffer root = {0};
    for (uint32_t node = 1; node < graph->node_count; node++, root.size = 0) {
        if (node >= graph->first_root)
            heap_put_root_name(&root, graph, node, SPELL_FULL);
        else if (!view->shortest.parents[node])
            continue;
        heap_each_edge (edge, graph, node)
            if (graph->edges[edge] != HEAP_NOWHERE)
                SQL_STORE_ADD(store, SQL_REFERENCES, object_id(graph, node), value_integer(graph->edges[edge]),
                              value_text(root.size ? buffer_text(&root) : NULL));
    }
}

static struct report *finish(void *state)
{
    struct heap_view *view = state;
    struct sql_store *store = view->options->store;
    heap_view_paths(view);
    if (sql_store_wants(store, SQL_OBJECTS))
        load_objects(view, store);
    if (sql_store_wants(store, SQL_TYPES))
        load_types(view, store);
    if (sql_store_wants(store, SQL_REFERENCES))
        load_references(view, store);
    struct report *report = heap_view_report(view, "query", NULL, false);
    report->summary.count = 0;
    return report;
}

const struct view sql_load_heap_view = {"query", .finish = finish, .destroy = heap_view_destroy, .reads = INPUT_HEAP,
                                        .start_on_heap = heap_view_create};
