// The view `heap`: types by count, bytes and retained bytes.
#include "analysis/heap/duplicates.h"
#include "analysis/heap/heap_view.h"
#include "analysis/heap/types_table.h"
#include "base/units.h"

static void add_origin(const struct heap_origin *origin, struct report *report)
{
    report_add_field(report, "app", "App", UNIT_TEXT, value_text(origin->app));
    report_add_field(report, "pid", "Process", UNIT_ID, origin->pid ? value_integer(origin->pid) : value_none());
    report_add_field(report, "time_utc", "Taken", UNIT_TEXT,
                     value_text(origin->time_unix_ns ? format_utc(origin->time_unix_ns).text : NULL));
    report_add_field(report, "resident_bytes", "Resident memory", UNIT_BYTES,
                     origin->resident_bytes ? value_whole((double)origin->resident_bytes) : value_none());
    report_add_field(report, "tool", NULL, UNIT_TEXT, value_text(origin->tool));
}

static void add_unreachable(const struct heap_view *view, struct report *report)
{
    const struct heap_graph *graph = view->graph;
    double objects = 0, bytes = 0;
    for (uint32_t node = 1; node < graph->first_root; node++) {
        objects += heap_count(graph, node);
        bytes += heap_bytes(graph, node);
    }
    struct value dead = value_whole(objects - view->objects);
    report_add_field(report, "unreachable_objects", dead.integer ? "Unreachable objects" : NULL, UNIT_COUNT, dead);
    report_add_field(report, "unreachable_bytes", dead.integer ? "Unreachable bytes" : NULL, UNIT_BYTES,
                     value_whole(bytes - view->bytes));
    if (dead.integer)
        report->advice = "Unreachable: no root in the snapshot holds these, so they are garbage that awaits a "
                         "collection. They are in no table here; `clrlens gcdump report` counts them in.";
}

static void add_types(const struct heap_view *view, const struct type_sums *sums, const uint8_t *chosen,
                      struct report *report)
{
    const struct heap_graph *graph = view->graph;
    struct table *table = types_table_create(report, view->options->tree ? NULL : "Types", true);
    for (uint32_t id = 1; id < graph->type_table.count; id++) {
        const struct type_sums *sum = &sums[id];
        if (!sum->count || (view->options->type && !(chosen && bits_get(chosen, id))))
            continue;
        struct type_figures figures = {sum->bytes, value_whole(sum->count), value_whole(sum->retained),
                                       value_whole(sum->owned)};
        for (int generation = 0; graph->ranges.count && generation < HEAP_NO_GENERATION; generation++)
            figures.by_generation[generation] = value_whole(sum->by_generation[generation]);
        types_table_add(table, graph->type_table.items[id], &figures, view->bytes);
    }
    table_sort(table, 0);
}

static void add_generations(const struct heap_view *view, const struct type_sums *sums, struct report *report)
{
    static const char *const titles[] = {"generation 0",      "generation 1",       "generation 2",
                                         "large object heap", "pinned object heap", "outside the generations"};
    static const struct column columns[] = {{"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE},
                                            {"percent", "", UNIT_PERCENT, ROLE_RATIO},
                                            {"free_bytes", "Free or dead", UNIT_BYTES, ROLE_ADDITIVE},
                                            {"title", "Where", UNIT_TEXT, ROLE_DETAIL},
                                            {"generation", NULL, UNIT_TEXT, ROLE_KEY}};
    const struct heap_graph *graph = view->graph;
    struct table *table = report_add_table(report, "generations", "Generations", columns, COUNT_OF(columns));
    for (unsigned generation = 0; graph->ranges.count && generation <= HEAP_NO_GENERATION; generation++) {
        double bytes = 0, spanned = 0;
        for (size_t type = 0; type < graph->type_table.count; type++)
            bytes += sums[type].by_generation[generation];
        array_each (range, &graph->ranges)
            spanned += range->generation == generation ? (double)(range->end - range->start) : 0;
        bool is_known = generation < HEAP_NO_GENERATION;
        if (bytes > 0 || generation <= HEAP_LARGE)
            TABLE_ADD(table, value_whole(bytes), value_percent(bytes, view->bytes),
                      is_known ? value_whole(MAX_OF(spanned - bytes, 0)) : value_none(), value_text(titles[generation]),
                      value_text(is_known ? heap_generation_names[generation] : "none"));
    }
}

static struct report *heap_types_report(struct heap_view *view)
{
    AUTO_FREE struct type_sums *sums = heap_view_sum_types(view);
    struct report *report = heap_view_report(view, "heap", "Heap", true);
    add_unreachable(view, report);
    add_origin(&view->graph->origin, report);
    AUTO_FREE uint8_t *chosen = view->options->type ? heap_match_types(view->graph, view->options->type, report) : NULL;
    if (view->options->tree)
        heap_add_dominator_tree(view, report);
    add_types(view, sums, chosen, report);
    add_generations(view, sums, report);
    heap_add_duplicate_strings(view, report);
    return report;
}

static struct error *check(void *state)
{
    const struct heap_view *view = state;
    if (!view->options->tree || !view->options->type)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "the dominator tree is of the whole heap: --type does not apply to it"),
                      "for what holds one type, use the roots view");
}

static struct report *finish(void *state)
{
    return heap_types_report(state);
}

static const struct profile *profile(void *state)
{
    return &((struct heap_view *)state)->profile;
}

static struct report *finish_overview(void *state)
{
    struct report *report = heap_types_report(state);
    report->view = "overview";
    report_add_section(report, heap_leaks_report(state, true));
    return report;
}

const struct view heap_types_view = {
    "heap",
    "a heap's types by count, bytes and retained bytes; with --tree, its dominator tree",
    VIEW_TREE | VIEW_TYPE_FILTER | VIEW_RETAINED,
    .finish = finish,
    .check = check,
    .destroy = heap_view_destroy,
    .reads = INPUT_HEAP,
    .start_on_heap = heap_view_create,
    .profile = profile,
};

const struct view heap_overview = {"overview", .finish = finish_overview, .destroy = heap_view_destroy,
                                   .reads = INPUT_HEAP, .start_on_heap = heap_view_create};
