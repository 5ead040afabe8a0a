// The view `objects`: single instances, largest first, with what holds each.
#include <inttypes.h>
#include <stdio.h>

#include "analysis/heap/heap_view.h"
#include "base/text.h"

enum { MOST_ROWS_HELD = 100000 }; // more are streamed

static const struct column columns[] = {
    {"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE},
    {"retained_bytes", "Retained", UNIT_BYTES, ROLE_ADDITIVE},
    {"generation", "Gen", UNIT_TEXT, ROLE_DETAIL},
    {"pinned", "Pinned", UNIT_TEXT, ROLE_DETAIL},
    {"address", NULL, UNIT_TEXT, ROLE_KEY},
    {"type", NULL, UNIT_TEXT, ROLE_DETAIL},
    {"short_type", "Type", UNIT_TEXT, ROLE_DETAIL},
    {"referrer", "In", UNIT_TEXT, ROLE_DETAIL},
    PATH_COLUMNS("Held by", NULL),
};

struct ranked {
    double weight;
    uint32_t node;
};

struct listing {
    struct heap_view *view;
    uint8_t *pinned; // by a root
    ARRAY(struct ranked) rows;
    size_t next, hint;
    struct path_words words;
    struct buffer type, referrer;
    char address[24];
};

static void destroy_listing(void *own)
{
    struct listing *listing = own;
    free(listing->pinned);
    array_deinit(&listing->rows);
    path_words_deinit(&listing->words);
    buffer_deinit(&listing->type);
    buffer_deinit(&listing->referrer);
    free(listing);
}

static uint8_t *find_pinned(const struct heap_graph *graph)
{
    uint8_t *pinned = bits_create(graph->node_count);
    for (uint32_t root = graph->first_root; root < graph->node_count; root++) {
        enum heap_root_kind kind = heap_type_of(graph, root)->root_kind;
        if (kind == ROOT_PINNING_HANDLE || kind == ROOT_PINNING_LOCAL)
            heap_each_edge (edge, graph, root)
                bits_set(pinned, graph->edges[edge]);
    }
    return pinned;
}

static bool is_pinned(struct listing *listing, uint32_t node)
{
    return bits_get(listing->pinned, node) ||
           heap_generation_of(listing->view->graph, node, &listing->hint) == HEAP_PINNED;
}

static bool is_chosen(struct listing *listing, const uint8_t *types, uint32_t node)
{
    const struct heap_graph *graph = listing->view->graph;
    const struct view_options *options = listing->view->options;
    return listing->view->shortest.parents[node] && heap_size(graph, node) >= (uint64_t)options->min_size &&
           (!options->type || (types && bits_get(types, graph->types[node]))) &&
           (!options->pinned || is_pinned(listing, node)) &&
           (!options->has_generation || (int)heap_generation_of(graph, node, &listing->hint) == options->generation);
}

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->node, b->node);
}

// Returns what another object must outweigh to be among those kept.
static double keep_heaviest(struct listing *listing, size_t limit)
{
    array_sort(&listing->rows, compare_ranked);
    listing->rows.count = MIN_OF(listing->rows.count, limit);
    return limit && listing->rows.count == limit ? listing->rows.items[limit - 1].weight : -1;
}

// Returns how many objects were chosen, of which `rows` has those that will be shown.
static size_t choose(struct listing *listing, const uint8_t *types, struct report *report)
{
    const struct heap_view *view = listing->view;
    bool by_retained = view->options->sort && text_same(view->options->sort, "retained_bytes");
    size_t limit = view->options->row_limit, chosen = 0;
    double floor = -1, count = 0, bytes = 0;
    for (uint32_t node = 1; node < view->graph->first_root; node++) {
        if (!is_chosen(listing, types, node))
            continue;
        chosen++;
        count += heap_count(view->graph, node);
        bytes += heap_bytes(view->graph, node);
        double weight = by_retained ? view->retained[node] : (double)heap_size(view->graph, node);
        if (weight <= floor)
            continue;
        *array_push(&listing->rows) = (struct ranked){weight, node};
        if (listing->rows.count / 2 > limit)
            floor = keep_heaviest(listing, limit);
    }
    keep_heaviest(listing, limit);
    report_add_field(report, "matching_objects", "Objects", UNIT_COUNT, value_whole(count));
    report_add_field(report, "matching_bytes", "Bytes", UNIT_BYTES, value_whole(bytes));
    return chosen;
}

static bool next_row(void *context, struct value *row)
{
    struct listing *listing = context;
    struct heap_view *view = listing->view;
    const struct heap_graph *graph = view->graph;
    if (listing->next == listing->rows.count)
        return false;
    uint32_t node = listing->rows.items[listing->next++].node, parent = view->shortest.parents[node];
    enum heap_generation generation = heap_generation_of(graph, node, &listing->hint);
    heap_paths_describe(&view->paths, heap_paths_to(&view->paths, node), &listing->words);
    listing->type.size = listing->referrer.size = 0;
    heap_put_type_name(&listing->type, heap_type_of(graph, node)->name, SPELL_SHORT);
    if (parent < graph->first_root)
        heap_put_type_name(&listing->referrer,
                           graph->type_table.items[heap_paths_type(&view->paths, view->paths.of_nodes[parent])].name,
                           SPELL_SHORT);
    snprintf(listing->address, sizeof listing->address, "0x%" PRIx64, graph->addresses[node]);
    const struct value values[COUNT_OF(columns)] = {
        value_whole((double)heap_size(graph, node)),
        value_whole(view->retained[node]),
        value_text(heap_generation_names[generation]),
        value_bool(is_pinned(listing, node)),
        value_text(listing->address),
        value_text(heap_type_of(graph, node)->name),
        value_text(buffer_text(&listing->type)),
        value_text(listing->referrer.size ? buffer_text(&listing->referrer) : NULL),
        PATH_VALUES(&listing->words),
    };
    memcpy(row, values, sizeof values);
    return true;
}

static void add_rows(struct listing *listing, size_t chosen, struct report *report)
{
    struct table *table = report_add_table(report, "objects", "", columns, COUNT_OF(columns));
    table->rows_dropped = chosen - listing->rows.count;
    if (listing->rows.count > MOST_ROWS_HELD) {
        table->next_row = next_row;
        table->context = listing;
        table->row_count = listing->rows.count;
        return;
    }
    for (struct value row[COUNT_OF(columns)]; next_row(listing, row);)
        table_add_row(table, row);
}

static struct report *finish(void *state)
{
    struct heap_view *view = state;
    struct listing *listing = NEW(struct listing);
    *listing = (struct listing){view, find_pinned(view->graph)};
    view->own = listing;
    view->destroy_own = destroy_listing;
    heap_view_retained(view);
    heap_view_paths(view);

    struct report *report = heap_view_report(view, "objects", "Objects", false);
    AUTO_FREE uint8_t *types = view->options->type ? heap_match_types(view->graph, view->options->type, report) : NULL;
    if (view->options->has_generation && !view->graph->ranges.count)
        report_warn(report, WARNING_NOT_RECORDED,
                    "this snapshot does not tell generations, as none from dotnet-gcdump does. Take one with `clrlens "
                    "gcdump collect`, or choose the large objects with --min-size 85000");
    add_rows(listing, choose(listing, types, report), report);
    return report;
}

const struct view heap_objects_view = {
    "objects",
    "a heap's largest objects, and what holds each",
    VIEW_TYPE_FILTER | VIEW_OBJECT_FILTERS,
    .finish = finish,
    .destroy = heap_view_destroy,
    .reads = INPUT_HEAP,
    .start_on_heap = heap_view_create,
};
