#include "render/html.h"

#include "base/text.h"
#include "render/cell.h"
#include "render/render.h"

enum { BUNDLE_VERSION = 1, LONGEST_TEXT = 4000, TABLE_BYTES = 1500 * 1000 };

#define LOADER "viewer/load.js"

static const char *const unit_names[] = {
    [UNIT_TEXT] = "text", [UNIT_ID] = "id",           [UNIT_COUNT] = "count", [UNIT_NUMBER] = "number",
    [UNIT_MS] = "ms",     [UNIT_TIME_MS] = "time_ms", [UNIT_BYTES] = "bytes", [UNIT_PERCENT] = "percent",
};

void bundle_put_text(struct json *json, const char *key, const char *text)
{
    if (!text)
        return;
    json_key(json, key);
    json_string(json, text);
}

void bundle_put_unit(struct json *json, enum unit unit)
{
    bundle_put_text(json, "unit", unit_names[unit]);
}

void bundle_put_flag(struct json *json, const char *key, bool is_set)
{
    if (!is_set)
        return;
    json_key(json, key);
    json_bool(json, true);
}

void bundle_put_value(struct json *json, struct value value)
{
    if (value.kind == VALUE_TEXT || value.kind == VALUE_JSON) {
        AUTO_FREE char *cut = strlen(value.text) > LONGEST_TEXT ? xasprintf("%.*s...", LONGEST_TEXT, value.text) : NULL;
        json_string(json, cut ? cut : value.text);
    } else if (value.kind == VALUE_BOOL) {
        json_bool(json, value.integer);
    } else {
        json_raw(json, "");
        size_t size = json->out->size;
        if (value.kind != VALUE_NONE)
            cell_put_number(json->out, value);
        buffer_puts(json->out, json->out->size > size ? "" : "null");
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

void bundle_put_panels(struct json *json, const struct report *report)
{
    json_open(json, '{');
    bundle_put_report(json, report, BUNDLE_TITLED_TABLES);
    json_close(json, '}');
    array_each (section, &report->sections)
        bundle_put_panels(json, *section);
}

void bundle_open(struct json *json, const char *title)
{
    json_open(json, '{');
    json_key(json, "bundle");
    json_integer(json, BUNDLE_VERSION);
    bundle_put_text(json, "tool", "clrlens " CLRLENS_VERSION);
    bundle_put_text(json, "title", title);
}

// JSON has `<` only within strings. Without one, nothing in it can end the element or begin a comment.
static void put_json_element(struct output *out, const char *id, const char *json)
{
    buffer_printf(&out->buffer, "<script type=\"application/json\" id=\"%s\">", id);
    while (*json) {
        size_t plain = strcspn(json, "<");
        buffer_put(&out->buffer, json, plain);
        json += plain;
        buffer_puts(&out->buffer, *json ? "\\u003c" : "");
        json += *json != '\0';
        output_pace(out);
    }
    buffer_puts(&out->buffer, "</script>\n");
}

static bool is_style(const struct embedded_file *file)
{
    return text_ends_with(file->path, ".css");
}

// The loader makes blobs of the modules, which only a script that is already running can do.
static void put_policy(struct buffer *out, const struct embedded_file *loader)
{
    buffer_printf(out,
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; base-uri 'none'; "
                  "form-action 'none'; require-trusted-types-for 'script'; script-src 'sha256-%s' blob:; style-src",
                  loader->sha256);
    for (const struct embedded_file *file = viewer_files; file->path; file++)
        if (is_style(file))
            buffer_printf(out, " 'sha256-%s'", file->sha256);
    buffer_puts(out, "\">\n");
}

void render_page(const char *bundle, struct output *out)
{
    const struct embedded_file *loader = viewer_files;
    while (!text_equal(loader->path, LOADER))
        loader++;
    buffer_puts(&out->buffer, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n");
    put_policy(&out->buffer, loader);
    buffer_puts(&out->buffer, "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                              "<title>clrlens</title>\n");

    SCOPED(buffer) struct buffer modules = {0};
    struct json json = {&modules};
    json_open(&json, '{');
    for (const struct embedded_file *file = viewer_files; file->path; file++)
        if (is_style(file))
            buffer_printf(&out->buffer, "<style>%s</style>\n", file->data);
        else if (file != loader)
            bundle_put_text(&json, file->path, file->data);
    json_close(&json, '}');

    buffer_puts(&out->buffer, "</head>\n<body>\n<p class=\"empty\">This page needs its script to run. If this line "
                              "stays, save the file and open it in a browser.</p>\n");
    put_json_element(out, "bundle", bundle);
    put_json_element(out, "modules", buffer_text(&modules));
    buffer_printf(&out->buffer, "<script type=\"module\">%s</script>\n</body>\n</html>\n", loader->data);
}

static void render_html(const struct report *report, struct output *out)
{
    SCOPED(buffer) struct buffer bundle = {0};
    struct json json = {&bundle};
    bundle_open(&json, report->title ? report->title : report->view);
    json_key(&json, "panels");
    json_open(&json, '[');
    bundle_put_panels(&json, report);
    json_close(&json, ']');
    json_close(&json, '}');
    render_page(buffer_text(&bundle), out);
}

const struct renderer html_renderer = {".html", render_html};
