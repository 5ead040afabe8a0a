#include "render/cell.h"
#include "render/render.h"

// A backslash keeps any punctuation plain, so that a name can neither break a table, nor link, nor mention somebody.
static void put_escaped(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|#!&~$", *text))
            buffer_put_char(out, '\\');
        buffer_put_char(out, *text);
        if (*text == '@' || (text[0] == ':' && text[1] == '/'))
            buffer_puts(out, "&#8203;"); // GitHub links these even when they are escaped
    }
}

static void put_value(struct buffer *out, struct value value, enum unit unit, bool is_change)
{
    SCOPED(buffer) struct buffer cell = {0};
    cell_put_readable(&cell, value, unit, is_change);
    put_escaped(out, buffer_text(&cell));
}

void render_markdown_text(struct buffer *out, const char *text)
{
    put_value(out, value_text(text), UNIT_TEXT, false);
}

static void put_heading(struct buffer *out, const char *marks, const char *title)
{
    buffer_printf(out, "%s ", marks);
    render_markdown_text(out, title);
    buffer_puts(out, "\n\n");
}

static void put_summary(const struct report *report, struct buffer *out)
{
    size_t start = out->size;
    for (size_t i = 0; i < report->summary.count; i++) {
        SCOPED(buffer) struct buffer line = {0};
        if (!cell_put_summary(&line, report, i))
            continue;
        buffer_printf(out, "- %s: ", report->summary.items[i].title);
        put_escaped(out, buffer_text(&line));
        buffer_put_char(out, '\n');
    }
    buffer_puts(out, out->size > start ? "\n" : "");
}

static void put_row(const struct table *table, const struct value *row, struct buffer *out)
{
    int depth = table->is_tree ? table_find_column(table, "depth") : -1;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->title)
            continue;
        buffer_puts(out, "| ");
        for (int64_t level = 0; depth >= 0 && column->unit == UNIT_TEXT && level < row[depth].integer; level++)
            buffer_puts(out, "&nbsp;");
        depth = column->unit == UNIT_TEXT ? -1 : depth;
        put_value(out, row[i], column->unit, column->is_change);
        buffer_put_char(out, ' ');
    }
    buffer_puts(out, "|\n");
}

static void put_table(const struct table *table, struct output *output)
{
    struct buffer *out = &output->buffer;
    SCOPED(buffer) struct buffer rule = {0};
    if (*table->title)
        put_heading(out, "####", table->title);
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].title) {
            buffer_puts(out, "| ");
            render_markdown_text(out, table->columns[i].title);
            buffer_put_char(out, ' ');
            buffer_puts(&rule, table->columns[i].unit == UNIT_TEXT ? "|---" : "|--:");
        }
    }
    buffer_printf(out, "|\n%s|\n", buffer_text(&rule));
    SCOPED(table_reader) struct table_reader reader = {table};
    for (const struct value *row; !output->failed && (row = table_reader_next(&reader)); output_pace(output))
        put_row(table, row, out);
    if (table->rows_dropped)
        buffer_printf(out, "\n%zu more rows.\n", table->rows_dropped);
    buffer_put_char(out, '\n');
}

void render_markdown(const struct report *report, struct output *out)
{
    if (report->title)
        put_heading(&out->buffer, "###", report->title);
    put_summary(report, &out->buffer);
    array_each (table, &report->tables)
        if ((*table)->title && (*table)->row_count)
            put_table(*table, out);
    array_each (section, &report->sections)
        render_markdown(*section, out);
    array_each (warning, &report->warnings) {
        buffer_puts(&out->buffer, "> **Warning** (");
        render_markdown_text(&out->buffer, warning->code);
        buffer_puts(&out->buffer, "): ");
        render_markdown_text(&out->buffer, warning->message);
        buffer_puts(&out->buffer, "\n\n");
    }
}

const struct renderer markdown_renderer = {".md", render_markdown, .is_brief = true};
