// The view `heap` of a live process whose heap was not copied: counts and bytes by type, of the dead objects too.
#include "analysis/heap/tree.h"
#include "analysis/heap/type_names.h"
#include "analysis/state/state_view.h"

static const struct column columns[] = {
    {"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE},
    {"percent", "", UNIT_PERCENT, ROLE_RATIO},
    {"retained_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
    {"short_name", "Type", UNIT_TEXT, ROLE_DETAIL},
    {"name", NULL, UNIT_TEXT, ROLE_KEY},
    {"module", NULL, UNIT_TEXT, ROLE_KEY},
    {"gen0_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"gen1_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"gen2_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"large_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"pinned_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
};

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
    SCOPED(buffer) struct buffer brief = {0};
    heap_put_type_name(&brief, type->name, SPELL_BRIEF);
    struct value row[COUNT_OF(columns)] = {value_integer((int64_t)type->bytes),
                                           value_percent((double)type->bytes, (double)total_bytes),
                                           value_none(),
                                           value_integer((int64_t)type->count),
                                           value_text(buffer_text(&brief)),
                                           value_text(type->name),
                                           value_text(type->module)};
    for (int generation = 0; generation < HEAP_NO_GENERATION; generation++)
        row[COUNT_OF(columns) - HEAP_NO_GENERATION + generation] =
            value_integer((int64_t)type->by_generation[generation]);
    table_add_row(table, row);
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
    struct table *table = report_add_table(report, "types", "Types", columns, COUNT_OF(columns));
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
