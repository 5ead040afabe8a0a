// The view `heap` of a live process whose heap was not copied: counts and bytes by type, of the dead objects too.
#include "analysis/heap/tree.h"
#include "analysis/heap/type_names.h"
#include "analysis/heap/types_table.h"
#include "analysis/state/state_view.h"

// A bit for each type that --type means, at its index + 1. The caller frees it.
static uint8_t *choose_types(const struct state_view *view, struct report *report)
{
    AUTO(heap_graph) struct heap_graph *names = heap_graph_create();
    array_each (type, &view->state->census)
        *array_push(&names->type_table) = (struct heap_type){type->name, type->module};
    return heap_match_types(names, view->options->type, report);
}

static void add_type(struct table *table, const struct type_count *type, uint64_t total_bytes)
{
    struct type_figures figures = {(double)type->bytes, value_unsigned(type->count)};
    for (int generation = 0; generation < HEAP_NO_GENERATION; generation++)
        figures.by_generation[generation] = value_unsigned(type->by_generation[generation]);
    types_table_add(table, (struct heap_type){type->name, type->module}, &figures, (double)total_bytes);
}

static struct report *finish(void *context)
{
    struct state_view *view = context;
    const struct process_state *state = view->state;
    uint64_t objects = 0, bytes = 0;
    array_each (type, &state->census) {
        objects += type->count;
        bytes += type->bytes;
    }
    struct report *report = state_view_report(view, "heap", "Heap", false);
    bool is_complete = !report_is_incomplete(report);
    report_add_field(report, "objects", "Objects", UNIT_COUNT, value_integer((int64_t)objects));
    report_add_field(report, "bytes", "Bytes", UNIT_BYTES, value_integer((int64_t)bytes));
    report_add_field(report, "free_bytes", "Free between them", UNIT_BYTES, value_integer((int64_t)state->free_bytes));
    report_add_field(report, "complete", is_complete ? NULL : "Complete", UNIT_TEXT, value_bool(is_complete));
    report_warn(
        report, "includes-dead",
        "these figures include dead objects that await a collection. --retained leaves them out and adds retained "
        "sizes, for which it copies the heap");

    AUTO_FREE uint8_t *chosen = view->options->type ? choose_types(view, report) : NULL;
    struct table *table = types_table_create(report, "Types", false);
    for (size_t i = 0; i < state->census.count; i++)
        if (!view->options->type || (chosen && bits_get(chosen, i + 1)))
            add_type(table, &state->census.items[i], bytes);
    table_sort(table, 0);
    return report;
}

const struct view state_census_view = {
    "heap",
    NULL,
    VIEW_TYPE_FILTER,
    .finish = finish,
    .destroy = state_view_destroy,
    .reads = INPUT_STATE,
    .start_on_state = state_view_create,
    .needs = STATE_CENSUS,
};
