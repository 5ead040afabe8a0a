#include "model/report.h"

#include "base/text.h"

double value_as_number(struct value value)
{
    if (value.kind == VALUE_INTEGER || value.kind == VALUE_BOOL)
        return (double)value.integer;
    return value.kind == VALUE_NUMBER ? value.number : 0;
}

static struct value value_copy(struct arena *arena, struct value value)
{
    if (value.kind == VALUE_TEXT || value.kind == VALUE_JSON)
        value.text = arena_strdup(arena, value.text);
    return value;
}

struct report *report_create(const char *view, const char *title)
{
    struct report *report = NEW(struct report);
    report->view = view;
    report->title = title;
    return report;
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    array_each (section, &report->sections)
        report_destroy(*section);
    array_each (table, &report->tables)
        array_deinit(&(*table)->cells);
    array_deinit(&report->sections);
    array_deinit(&report->tables);
    array_deinit(&report->summary);
    array_deinit(&report->warnings);
    arena_deinit(&report->arena);
    free(report);
}

struct summary_field *report_add_field(struct report *report, const char *key, const char *title, enum unit unit,
                                       struct value value)
{
    struct summary_field *field = array_push(&report->summary);
    *field = (struct summary_field){key, title, unit, value_copy(&report->arena, value)};
    return field;
}

bool summary_field_is_additive(const struct summary_field *field)
{
    static const char *const words[] = {"max", "min_", "peak",  "mean",    "p50",   "p90",       "p95",
                                        "p99", "per_", "limit", "samples", "heaps", "processors"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(field->key, words[i]))
            return false;
    return field->unit == UNIT_COUNT || field->unit == UNIT_MS || field->unit == UNIT_BYTES;
}

const struct summary_field *report_find_field(const struct report *report, const char *key)
{
    array_each (field, &report->summary)
        if (text_equal(field->key, key))
            return field;
    return NULL;
}

void report_warn(struct report *report, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&report->arena, format, arguments);
    va_end(arguments);
    array_each (warning, &report->warnings)
        if (text_equal(warning->code, code) && text_equal(warning->message, message))
            return;
    *array_push(&report->warnings) = (struct warning){arena_strdup(&report->arena, code), message};
}

struct table *report_add_table(struct report *report, const char *name, const char *title, const struct column *columns,
                               size_t column_count)
{
    struct table *table = ARENA_NEW(&report->arena, struct table, 1);
    *table = (struct table){.name = name,
                            .title = title,
                            .columns = arena_copy(&report->arena, columns, column_count * sizeof *columns),
                            .column_count = column_count,
                            .arena = &report->arena};
    *array_push(&report->tables) = table;
    return table;
}

struct table *report_find_table(const struct report *report, const char *name)
{
    array_each (table, &report->tables)
        if (text_equal((*table)->name, name))
            return *table;
    return NULL;
}

const char *report_find_warning(const struct report *report, const char *code)
{
    array_each (warning, &report->warnings)
        if (text_equal(warning->code, code))
            return warning->message;
    return NULL;
}

void report_take_warnings(struct report *report, struct report *from)
{
    array_each (warning, &from->warnings)
        report_warn(report, warning->code, "%s", warning->message);
    from->warnings.count = 0;
}

void report_add_section(struct report *report, struct report *section)
{
    report_take_warnings(report, section);
    *array_push(&report->sections) = section;
}

void table_add_row(struct table *table, const struct value *row)
{
    for (size_t i = 0; i < table->column_count; i++)
        *array_push(&table->cells) = value_copy(table->arena, row[i]);
    table->row_count++;
}

void table_insert_columns(struct table *table, size_t position, const struct column *columns, size_t count,
                          const struct value *cells)
{
    struct table old = *table;
    struct column *all = ARENA_NEW(table->arena, struct column, old.column_count + count);
    for (size_t i = 0; i < old.column_count + count; i++)
        all[i] = i < position ? old.columns[i] : i < position + count ? columns[i - position] : old.columns[i - count];
    table->columns = all;
    table->column_count += count;
    memset(&table->cells, 0, sizeof table->cells);
    for (size_t row = 0; row < old.row_count; row++)
        for (size_t i = 0; i < table->column_count; i++)
            *array_push(&table->cells) = i < position ? table_row(&old, row)[i]
                                         : i < position + count
                                             ? value_copy(table->arena, cells[row * count + i - position])
                                             : table_row(&old, row)[i - count];
    array_deinit(&old.cells);
}

struct value table_value(const struct table *table, size_t row, const char *key)
{
    int column = table_find_column(table, key);
    return column < 0 ? value_none() : table_row(table, row)[column];
}

const char *table_text(const struct table *table, size_t row, const char *key)
{
    struct value value = table_value(table, row, key);
    return value.kind == VALUE_TEXT ? value.text : NULL;
}

double table_number(const struct table *table, size_t row, const char *key)
{
    return value_as_number(table_value(table, row, key));
}

int table_find_column(const struct table *table, const char *key)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (text_same(table->columns[i].key, key))
            return (int)i;
    return -1;
}

struct sort_key {
    struct value value;
    size_t row;
};

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = left, *b = right;
    int order = COMPARE(a->value.kind == VALUE_NONE, b->value.kind == VALUE_NONE);
    if (!order && a->value.kind == VALUE_TEXT && b->value.kind == VALUE_TEXT)
        order = strcmp(a->value.text, b->value.text);
    else if (!order)
        order = COMPARE(value_as_number(b->value), value_as_number(a->value));
    return order ? order : COMPARE(a->row, b->row);
}

void table_sort(struct table *table, size_t column)
{
    AUTO_FREE struct value *values = xcalloc(table->row_count, sizeof *values);
    for (size_t row = 0; row < table->row_count; row++)
        values[row] = table_row(table, row)[column];
    table_sort_by(table, values);
}

void table_sort_by(struct table *table, const struct value *values)
{
    AUTO_FREE struct sort_key *keys = xcalloc(table->row_count, sizeof *keys);
    for (size_t row = 0; row < table->row_count; row++)
        keys[row] = (struct sort_key){values[row], row};
    qsort(keys, table->row_count, sizeof *keys, compare_keys);

    struct value *cells = xcalloc(table->cells.capacity, sizeof *cells);
    for (size_t row = 0; row < table->row_count; row++)
        memcpy(cells + row * table->column_count, table_row(table, keys[row].row), table->column_count * sizeof *cells);
    free(table->cells.items);
    table->cells.items = cells;
}

void table_limit(struct table *table, size_t count)
{
    if (table->row_count <= count)
        return;
    table->rows_dropped += table->row_count - count;
    table->row_count = count;
    if (!table->next_row)
        table->cells.count = count * table->column_count;
}

void table_reader_deinit(struct table_reader *reader)
{
    free(reader->streamed);
}

const struct value *table_reader_next(struct table_reader *reader)
{
    const struct table *table = reader->table;
    if (reader->index == table->row_count)
        return NULL;
    if (!table->next_row)
        return table_row(table, reader->index++);
    if (!reader->streamed)
        reader->streamed = xcalloc(table->column_count, sizeof *reader->streamed);
    reader->index++;
    return table->next_row(table->context, reader->streamed) ? reader->streamed : NULL;
}
