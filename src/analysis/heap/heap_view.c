#include "analysis/heap/heap_view.h"

#include "analysis/heap/retained.h"

void *heap_view_create(struct heap_graph *graph, const struct view_options *options)
{
    heap_settle_roots(graph);
    struct heap_view *view = NEW(struct heap_view);
    *view = (struct heap_view){graph, options};
    return view;
}

void heap_view_destroy(void *state)
{
    struct heap_view *view = state;
    if (view->own)
        view->destroy_own(view->own);
    heap_tree_deinit(&view->shortest);
    heap_tree_deinit(&view->dominators);
    free(view->retained);
    heap_paths_deinit(&view->paths);
    profile_deinit(&view->profile);
    free(view);
}

static void add_up(struct heap_view *view, const struct heap_tree *tree)
{
    const struct heap_graph *graph = view->graph;
    double objects = 0, bytes = 0;
    for (uint32_t i = 0; i < tree->count; i++) {
        uint32_t node = tree->order[i];
        objects += node < graph->first_root ? heap_count(graph, node) : 0;
        bytes += heap_bytes(graph, node);
    }
    view->objects = objects;
    view->bytes = bytes;
}

const struct heap_tree *heap_view_dominators(struct heap_view *view)
{
    if (!view->dominators.order) {
        view->dominators = heap_dominators(view->graph);
        add_up(view, &view->dominators);
    }
    return &view->dominators;
}

const double *heap_view_retained(struct heap_view *view)
{
    if (!view->retained)
        view->retained = heap_retained_bytes(view->graph, heap_view_dominators(view));
    return view->retained;
}

struct heap_paths *heap_view_paths(struct heap_view *view)
{
    if (!view->shortest.order) {
        view->shortest = heap_shortest_paths(view->graph, NULL);
        view->paths = heap_paths_for(view->graph);
        heap_paths_trace(&view->paths, &view->shortest);
        add_up(view, &view->shortest);
    }
    return &view->paths;
}

struct report *heap_view_report(const struct heap_view *view, const char *name, const char *title, bool shows_totals)
{
    struct report *report = report_create(name, title);
    bool is_complete = heap_is_complete(view->graph);
    report_add_field(report, "objects", shows_totals ? "Objects" : NULL, UNIT_COUNT, value_whole(view->objects));
    report_add_field(report, "bytes", shows_totals ? "Bytes" : NULL, UNIT_BYTES, value_whole(view->bytes));
    report_add_field(report, "complete", is_complete ? NULL : "Complete", UNIT_TEXT, value_bool(is_complete));
    array_each (notice, &view->graph->notices)
        report_warn(report, notice->code, "%s", notice->message);
    return report;
}

static void charge_owners(const struct heap_graph *graph, const struct heap_tree *dominators, struct type_sums *sums)
{
    AUTO_FREE uint8_t *traits = heap_type_traits(graph);
    AUTO_FREE uint32_t *owners = xcalloc(graph->node_count, sizeof *owners); // the nearest type of the user's above
    for (uint32_t i = 0; i < dominators->count; i++) {
        uint32_t node = dominators->order[i], type = graph->types[node];
        owners[node] = traits[type] & TRAIT_USERS ? type : owners[dominators->parents[node]];
        sums[type].owned += heap_bytes(graph, node);
        if (owners[node] != type)
            sums[owners[node]].owned += heap_bytes(graph, node);
    }
}

struct type_sums *heap_view_sum_types(struct heap_view *view)
{
    const struct heap_graph *graph = view->graph;
    const struct heap_tree *dominators = heap_view_dominators(view);
    struct type_sums *sums = xcalloc(graph->type_table.count, sizeof *sums);
    charge_owners(graph, dominators, sums);
    AUTO_FREE uint8_t *outermost = heap_outermost_of_types(graph, dominators);
    const double *retained = heap_view_retained(view);
    size_t hint = 0;
    for (uint32_t node = 1; node < graph->first_root; node++) {
        if (!dominators->parents[node] && !bits_get(outermost, node))
            continue; // unreachable
        struct type_sums *sum = &sums[graph->types[node]];
        sum->count += heap_count(graph, node);
        sum->bytes += heap_bytes(graph, node);
        sum->by_generation[heap_generation_of(graph, node, &hint)] += heap_bytes(graph, node);
        sum->retained += bits_get(outermost, node) ? retained[node] : 0;
    }
    return sums;
}
