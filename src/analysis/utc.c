#include "analysis/utc.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

// Reads the table as it was, and adds to each row.
struct widener {
    struct table original;
    size_t index;
    int64_t start_unix_ns;
    struct value *row;
    struct formatted *times;
};

static bool next_row(void *context, struct value *row)
{
    struct widener *widener = context;
    const struct table *table = &widener->original;
    const struct value *original = table->next_row ? widener->row : table_row(table, widener->index++);
    if (table->next_row && !table->next_row(table->context, widener->row))
        return false;
    for (size_t i = 0; i < table->column_count; i++) {
        *row++ = original[i];
        if (table->columns[i].unit != UNIT_TIME_MS)
            continue;
        widener->times[i] = format_utc(widener->start_unix_ns + llround(value_as_number(original[i]) * 1e6));
        *row++ = value_text(original[i].kind == VALUE_NONE ? NULL : widener->times[i].text);
    }
    return true;
}

static void widen(struct table *table, int64_t start_unix_ns)
{
    struct column *columns = ARENA_NEW(table->arena, struct column, 2 * table->column_count), *next = columns;
    for (const struct column *column = table->columns; column < table->columns + table->column_count; column++) {
        *next++ = *column;
        if (column->unit != UNIT_TIME_MS)
            continue;
        int stem = (int)strlen(column->key) - (text_ends_with(column->key, "_ms") ? 3 : 0);
        next[-1].title = NULL;
        *next++ = (struct column){arena_printf(table->arena, "%.*s_utc", stem, column->key), column->title, UNIT_TEXT};
    }
    if ((size_t)(next - columns) == table->column_count)
        return;
    struct widener *widener = ARENA_NEW(table->arena, struct widener, 1);
    *widener = (struct widener){*table, 0, start_unix_ns, ARENA_NEW(table->arena, struct value, table->column_count),
                                ARENA_NEW(table->arena, struct formatted, table->column_count)};
    table->columns = columns;
    table->column_count = (size_t)(next - columns);
    table->next_row = next_row;
    table->context = widener;
}

void report_add_utc(struct report *report, int64_t start_unix_ns)
{
    array_each (table, &report->tables)
        widen(*table, start_unix_ns);
    array_each (section, &report->sections)
        report_add_utc(*section, start_unix_ns);
}
