// RFC 4180, with plain line feeds.
#include "base/text.h"
#include "render/cell.h"
#include "render/render.h"

void render_csv_text(struct buffer *out, const char *text)
{
    // A spreadsheet would run these as a formula. An apostrophe in front keeps them text.
    bool is_formula = *text && strchr("=+-@\t\r", *text);
    bool quoted = is_formula || strpbrk(text, ",;\"\n\r\t");
    buffer_puts(out, is_formula ? "\"'" : quoted ? "\"" : "");
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t c = text_next(&text, end);
        if (c == '"')
            buffer_put_char(out, '"');
        if ((c < ' ' && c != '\n' && c != '\r' && c != '\t') || (c >= 0x7f && c < 0xa0))
            buffer_printf(out, "\\x%02x", c);
        else
            text_put_character(out, c);
    }
    buffer_puts(out, quoted ? "\"" : "");
}

static void put_value(struct buffer *out, struct value value)
{
    if (value.kind == VALUE_TEXT || value.kind == VALUE_JSON)
        render_csv_text(out, value.text);
    else if (value.kind == VALUE_BOOL)
        buffer_puts(out, value.integer ? "true" : "false");
    else if (value.kind != VALUE_NONE)
        cell_put_number(out, value);
}

static void render_csv(const struct report *report, struct output *out)
{
    const struct table *table = report->tables.items[0];
    for (size_t i = 0; i < table->column_count; i++) {
        render_csv_text(&out->buffer, table->columns[i].key);
        buffer_put_char(&out->buffer, i + 1 < table->column_count ? ',' : '\n');
    }
    SCOPED(table_reader) struct table_reader reader = {table};
    for (const struct value *row; !out->failed && (row = table_reader_next(&reader));) {
        for (size_t i = 0; i < table->column_count; i++) {
            put_value(&out->buffer, row[i]);
            buffer_put_char(&out->buffer, i + 1 < table->column_count ? ',' : '\n');
        }
        output_pace(out);
    }
}

const struct renderer csv_renderer = {".csv", render_csv, .is_one_table = true};
