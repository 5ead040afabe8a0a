#include "analysis/heap/types_table.h"

#include "analysis/heap/heap_view.h"
#include "analysis/heap/type_names.h"

enum { RETAINED = 2, OWNED = 7 };

static const struct column columns[] = {
    {"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE},
    {"percent", "", UNIT_PERCENT, ROLE_RATIO},
    [RETAINED] = {"retained_bytes", "Retained", UNIT_BYTES, ROLE_ADDITIVE},
    {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
    {"short_name", "Type", UNIT_TEXT, ROLE_DETAIL},
    {"name", NULL, UNIT_TEXT, ROLE_KEY},
    {"module", NULL, UNIT_TEXT, ROLE_KEY},
    [OWNED] = {"owned_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"gen0_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"gen1_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"gen2_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"large_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
    {"pinned_bytes", NULL, UNIT_BYTES, ROLE_ADDITIVE},
};

struct table *types_table_create(struct report *report, const char *title, bool has_graph)
{
    struct table *table = report_add_table(report, "types", title, columns, COUNT_OF(columns));
    if (!has_graph) {
        table->columns[RETAINED].title = NULL;
        memcpy(table->columns + OWNED, columns + OWNED + 1, HEAP_NO_GENERATION * sizeof *columns);
        table->column_count--;
    }
    return table;
}

void types_table_add(struct table *table, struct heap_type type, const struct type_figures *figures, double total_bytes)
{
    SCOPED(buffer) struct buffer brief = {0};
    heap_put_type_name(&brief, type.name, SPELL_BRIEF);
    struct value row[COUNT_OF(columns)] = {value_whole(figures->bytes),
                                           value_percent(figures->bytes, total_bytes),
                                           figures->retained,
                                           figures->count,
                                           value_text(buffer_text(&brief)),
                                           value_text(type.name),
                                           value_text(type.module),
                                           figures->owned};
    memcpy(row + table->column_count - HEAP_NO_GENERATION, figures->by_generation, sizeof figures->by_generation);
    table_add_row(table, row);
}
