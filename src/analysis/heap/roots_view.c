// The view `roots`: the paths that keep the objects of a type alive.
//
// Each object counts once on its shortest path. Removing that path frees nothing if there is another, so the search is
// repeated a few times, each time without the references that the paths so far could do without.
#include "analysis/heap/heap_view.h"
#include "analysis/heap/retained.h"

enum { ROUNDS = 4 };

static const struct column columns[] = {
    {"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE}, {"retained_bytes", "Retained", UNIT_BYTES, ROLE_ADDITIVE},
    {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE}, {"alternative", "Again", UNIT_TEXT, ROLE_DETAIL},
    {"type", NULL, UNIT_TEXT, ROLE_KEY},           PATH_COLUMNS(NULL, "Path"),
};

struct path_sums {
    double count, bytes, retained;
    bool is_listed;
};

struct search {
    struct heap_view *view;
    ARRAY(uint32_t) targets;
    uint8_t *outermost;
    uint8_t *cut;                 // by edge
    ARRAY(struct path_sums) sums; // by path
    struct table *table;
};

static void search_deinit(struct search *search)
{
    array_deinit(&search->targets);
    free(search->outermost);
    free(search->cut);
    array_deinit(&search->sums);
}

static void find_targets(struct search *search, const uint8_t *types, struct report *report)
{
    const struct heap_view *view = search->view;
    struct path_sums sum = {0};
    for (uint32_t node = 1; types && node < view->graph->first_root; node++) {
        if (!bits_get(types, view->graph->types[node]) || !view->shortest.parents[node])
            continue;
        *array_push(&search->targets) = node;
        sum.count += heap_count(view->graph, node);
        sum.bytes += heap_bytes(view->graph, node);
    }
    report_add_field(report, "type", "Type", UNIT_TEXT, value_text(view->options->type));
    report_add_field(report, "matching_objects", "Objects", UNIT_COUNT, value_whole(sum.count));
    report_add_field(report, "matching_bytes", "Bytes", UNIT_BYTES, value_whole(sum.bytes));
    if (types && !search->targets.count)
        report_warn(report, "unreachable", "no root holds an object of this type: the next collection frees them");
}

// Adds a row for each path to a target that has none yet.
static void list_paths(struct search *search, bool is_alternative)
{
    struct heap_view *view = search->view;
    array_each (target, &search->targets) {
        uint32_t path = heap_paths_to(&view->paths, *target);
        struct path_sums *sum = array_at(&search->sums, path);
        sum->count += heap_count(view->graph, *target);
        sum->bytes += heap_bytes(view->graph, *target);
        sum->retained += bits_get(search->outermost, *target) ? view->retained[*target] : 0;
    }
    SCOPED(path_words) struct path_words words = {0};
    for (uint32_t path = 1; path < search->sums.count; path++) {
        struct path_sums *sum = &search->sums.items[path];
        if (sum->is_listed || !sum->count)
            continue;
        sum->is_listed = true;
        heap_paths_describe(&view->paths, path, &words);
        TABLE_ADD(search->table, value_whole(sum->bytes), value_whole(sum->retained), value_whole(sum->count),
                  value_bool(is_alternative),
                  value_text(view->graph->type_table.items[heap_paths_type(&view->paths, path)].name),
                  PATH_VALUES(&words));
    }
}

// On the path to each target, cuts the last reference that is not the only way to its object: that is, whose holder is
// not the object's dominator. Returns whether there was any.
static bool cut_avoidable_references(struct search *search, const struct heap_tree *tree)
{
    const struct heap_graph *graph = search->view->graph;
    const uint32_t *dominators = search->view->dominators.parents;
    AUTO_FREE uint8_t *passed = bits_create(graph->node_count), *doomed = bits_create(graph->node_count);
    array_each (target, &search->targets) {
        for (uint32_t node = *target; tree->parents[node] && !bits_get(passed, node); node = tree->parents[node]) {
            bits_set(passed, node);
            if (tree->parents[node] != dominators[node]) {
                bits_set(doomed, node);
                break;
            }
        }
    }
    bool has_cut = false;
    for (uint32_t node = 1; node < graph->node_count; node++) {
        heap_each_edge (edge, graph, node) {
            if (bits_get(doomed, graph->edges[edge]) && tree->parents[graph->edges[edge]] == node) {
                bits_set(search->cut, edge);
                has_cut = true;
            }
        }
    }
    return has_cut;
}

static void list_alternatives(struct search *search)
{
    struct heap_view *view = search->view;
    bool has_cut = cut_avoidable_references(search, &view->shortest);
    for (int round = 1; round < ROUNDS && has_cut; round++) {
        SCOPED(heap_tree) struct heap_tree tree = heap_shortest_paths(view->graph, search->cut);
        heap_paths_trace(&view->paths, &tree);
        list_paths(search, true);
        has_cut = cut_avoidable_references(search, &tree);
    }
}

static struct error *check(void *state)
{
    const struct heap_view *view = state;
    if (view->options->type)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "the roots view needs --type"),
                      "the heap view lists the types, and the leaks view picks the likely ones");
}

static struct report *finish(void *state)
{
    struct heap_view *view = state;
    SCOPED(search)
    struct search search = {view, .outermost = heap_outermost_of_types(view->graph, heap_view_dominators(view)),
                            .cut = bits_create(heap_edge_count(view->graph))};
    heap_view_retained(view);
    heap_view_paths(view);

    struct report *report = heap_view_report(view, "roots", "Roots", false);
    AUTO_FREE uint8_t *types = heap_match_types(view->graph, view->options->type, report);
    find_targets(&search, types, report);
    search.table = report_add_table(report, "paths", "Paths", columns, COUNT_OF(columns));
    list_paths(&search, false);
    size_t shortest = search.table->row_count;
    list_alternatives(&search);
    table_sort(search.table, 0);
    if (search.table->row_count > shortest)
        report->advice =
            "Again: these objects also count on a shorter path. They live until every path to them is gone.";
    return report;
}

const struct view heap_roots_view = {
    "roots",
    "the paths that keep the objects of a --type alive",
    VIEW_TYPE_FILTER,
    .finish = finish,
    .check = check,
    .destroy = heap_view_destroy,
    .reads = INPUT_HEAP,
    .start_on_heap = heap_view_create,
};
