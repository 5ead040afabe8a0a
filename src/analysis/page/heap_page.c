#include "analysis/page/heap_page.h"

#include "analysis/tally.h"

enum { PATHS_PER_TYPE = 6, MOST_PATHS = 2000 };

const struct profile *heap_page_profile(struct heap_view *view)
{
    AUTO(report) struct report *unused = report_create("tree", NULL);
    if (!view->profile.name)
        heap_add_dominator_tree(view, unused);
    return &view->profile;
}

void heap_page_add_roots(struct heap_view *view, struct report *report)
{
    static const struct column columns[] = {
        {"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE},
        {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
        {"type", NULL, UNIT_TEXT, ROLE_KEY},
        {"short_path", "Path", UNIT_TEXT, ROLE_DETAIL, .is_path = true},
    };
    const struct heap_graph *graph = view->graph;
    struct heap_paths *paths = heap_view_paths(view);
    SCOPED(tally) struct tally bytes = {0}, objects = {0};
    for (uint32_t node = 1; node < graph->first_root; node++) {
        if (!view->shortest.parents[node])
            continue;
        uint64_t key = map_pair(graph->types[node], heap_paths_to(paths, node));
        tally_add(&bytes, key, heap_bytes(graph, node), 1);
        tally_add(&objects, key, heap_count(graph, node), 1);
    }
    tally_sort(&bytes);

    struct table *table = report_add_table(report, "roots", "What holds them", columns, COUNT_OF(columns));
    SCOPED(map) struct map listed = {0}; // by type
    SCOPED(path_words) struct path_words words = {0};
    array_each (path, &bytes.entries) {
        uint32_t type = (uint32_t)(path->key >> 32);
        if (table->row_count == MOST_PATHS || ++*map_at(&listed, type) > PATHS_PER_TYPE) {
            table->rows_dropped++;
            continue;
        }
        heap_paths_describe(paths, (uint32_t)path->key, &words);
        TABLE_ADD(table, value_whole(path->weight), value_whole(tally_get(&objects, path->key).weight),
                  value_text(graph->type_table.items[type].name), value_text(buffer_text(&words.steps)));
    }
}
