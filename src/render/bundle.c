#include "render/bundle.h"

#include "base/text.h"
#include "render/cell.h"

enum { BUNDLE_VERSION = 1, LONGEST_TEXT = 4000, TABLE_BYTES = 1500 * 1000 };

static const char *const unit_names[] = {
    [UNIT_TEXT] = "text", [UNIT_ID] = "id",           [UNIT_COUNT] = "count", [UNIT_NUMBER] = "number",
    [UNIT_MS] = "ms",     [UNIT_TIME_MS] = "time_ms", [UNIT_BYTES] = "bytes", [UNIT_PERCENT] = "percent",
};

void bundle_put_text(struct json *json, const char *key, const char *text)
{
    if (text)
        json_text_member(json, key, text);
}

void bundle_put_unit(struct json *json, enum unit unit)
{
    bundle_put_text(json, "unit", unit_names[unit]);
}

void bundle_put_flag(struct json *json, const char *key, bool is_set)
{
    if (is_set)
        json_bool_member(json, key, true);
}

void bundle_put_value(struct json *json, struct value value)
{
    if (value.kind == VALUE_TEXT || value.kind == VALUE_JSON) {
        AUTO_FREE char *cut = strlen(value.text) > LONGEST_TEXT ? xasprintf("%.*s...", LONGEST_TEXT, value.text) : NULL;
        json_string(json, cut ? cut : value.text);
    } else {
        cell_put_json(json, value);
    }
}

static void put_summary(struct json *json, const struct report *report)
{
    json_key(json, "summary");
    json_open(json, '[');
    array_each (field, &report->summary) {
        json_open(json, '{');
        bundle_put_text(json, "key", field->key);
        bundle_put_text(json, "title", field->title);
        bundle_put_text(json, "joint", field->joint);
        bundle_put_unit(json, field->unit);
        bundle_put_flag(json, "is_change", field->is_change);
        json_key(json, "value");
        bundle_put_value(json, field->value);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_columns(struct json *json, const struct table *table)
{
    json_key(json, "columns");
    json_open(json, '[');
    for (const struct column *column = table->columns; column < table->columns + table->column_count; column++) {
        json_open(json, '{');
        bundle_put_text(json, "key", column->key);
        bundle_put_text(json, "title", column->title);
        bundle_put_unit(json, column->unit);
        bundle_put_flag(json, "is_change", column->is_change);
        bundle_put_flag(json, "is_path", column->is_path);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_table(struct json *json, const struct table *table)
{
    json_break(json);
    json_open(json, '{');
    bundle_put_text(json, "name", table->name);
    bundle_put_text(json, "title", table->title);
    bundle_put_flag(json, "is_tree", table->is_tree);
    put_columns(json, table);

    SCOPED(table_reader) struct table_reader reader = {table};
    size_t count = 0, full = json->out->size + TABLE_BYTES;
    json_key(json, "rows");
    json_open(json, '[');
    for (const struct value *row; count < BUNDLE_ROWS && json->out->size < full && (row = table_reader_next(&reader));
         count++) {
        json_open(json, '[');
        for (size_t i = 0; i < table->column_count; i++)
            bundle_put_value(json, row[i]);
        json_close(json, ']');
    }
    json_close(json, ']');
    json_key(json, "dropped");
    json_unsigned(json, table->rows_dropped + table->row_count - MIN_OF(count, table->row_count));
    json_close(json, '}');
}

void bundle_put_report(struct json *json, const struct report *report, enum bundle_tables which)
{
    bundle_put_text(json, "view", report->view);
    bundle_put_text(json, "title", report->title);
    bundle_put_text(json, "advice", report->advice);
    put_summary(json, report);

    json_key(json, "tables");
    json_open(json, '[');
    array_each (table, &report->tables)
        if (which == BUNDLE_ALL_TABLES ||
            ((*table)->title && (which == BUNDLE_TITLED_TABLES || !text_equal((*table)->name, "methods"))))
            put_table(json, *table);
    json_close(json, ']');

    json_key(json, "warnings");
    json_open(json, '[');
    array_each (warning, &report->warnings) {
        json_open(json, '{');
        bundle_put_text(json, "code", warning->code);
        bundle_put_text(json, "message", warning->message);
        json_close(json, '}');
    }
    json_close(json, ']');
}

void bundle_open(struct json *json, const char *title)
{
    json_open(json, '{');
    json_key(json, "bundle");
    json_integer(json, BUNDLE_VERSION);
    bundle_put_text(json, "tool", "clrlens " CLRLENS_VERSION);
    bundle_put_text(json, "title", title);
}
