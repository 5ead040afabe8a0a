#include "base/json.h"
#include "render/cell.h"
#include "render/render.h"

enum { SCHEMA = 1 };

static void put_value(struct json *json, const char *key, struct value value)
{
    json_key(json, key);
    cell_put_json(json, value);
}

static void put_table(struct json *json, const struct table *table, struct output *out)
{
    SCOPED(table_reader) struct table_reader reader = {table};
    json_open(json, '[');
    for (const struct value *row; !out->failed && (row = table_reader_next(&reader));) {
        json_break(json);
        json_open(json, '{');
        for (size_t i = 0; i < table->column_count; i++)
            put_value(json, table->columns[i].key, row[i]);
        json_close(json, '}');
        output_pace(out);
    }
    json_close(json, ']');
}

static void put_contents(struct json *json, const struct report *report, struct output *out)
{
    json_key(json, "summary");
    json_open(json, '{');
    array_each (field, &report->summary)
        put_value(json, field->key, field->value);
    json_close(json, '}');

    json_break(json);
    json_key(json, "tables");
    json_open(json, '{');
    array_each (table, &report->tables) {
        json_key(json, (*table)->name);
        put_table(json, *table, out);
    }
    json_close(json, '}');

    if (!report->sections.count)
        return;
    json_key(json, "sections");
    json_open(json, '{');
    array_each (section, &report->sections) {
        json_break(json);
        json_key(json, (*section)->view);
        json_open(json, '{');
        put_contents(json, *section, out);
        json_close(json, '}');
    }
    json_close(json, '}');
}

void render_json(const struct report *report, struct output *out)
{
    struct json json = {.out = &out->buffer};
    json_open(&json, '{');
    put_value(&json, "schema", value_integer(SCHEMA));
    put_value(&json, "view", value_text(report->view));
    put_contents(&json, report, out);

    json_break(&json);
    json_key(&json, "warnings");
    json_open(&json, '[');
    array_each (warning, &report->warnings) {
        json_open(&json, '{');
        put_value(&json, "code", value_text(warning->code));
        put_value(&json, "message", value_text(warning->message));
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    buffer_put_char(&out->buffer, '\n');
}

const struct renderer json_renderer = {".json", render_json};
