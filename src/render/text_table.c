#include "render/text_table.h"

#include "base/text.h"
#include "base/units.h"
#include "render/cell.h"

enum {
    GAP = 2,
    NARROWEST = 16,       // text is never squeezed below this
    DEEPEST_INDENT = 32,  // a tree's deeper rows start again at the left, behind their depth
    WIDEST_ALIGNED = 80,  // without a terminal, a wider cell stays whole but does not widen the other rows
    MEASURED_ROWS = 1000, // the widths come from these, so that a streamed table need not be held
};

struct layout {
    const struct table *table;
    const struct text_style *style;
    ARRAY(size_t) shown;  // indexes of the columns with a title
    ARRAY(size_t) widths; // of those
    int depth_column, hot_column;
    ARRAY(const char *) cells; // of the rows that wait to be printed
    struct arena arena;
};

static void layout_deinit(struct layout *layout)
{
    array_deinit(&layout->shown);
    array_deinit(&layout->widths);
    array_deinit(&layout->cells);
    arena_deinit(&layout->arena);
}

void text_style_put(const struct text_style *style, const char *parameters, const char *text, struct buffer *out)
{
    if (style->colour)
        buffer_printf(out, "\033[%sm%s\033[0m", parameters, text);
    else
        buffer_puts(out, text);
}

static const struct column *shown_column(const struct layout *layout, size_t position)
{
    return &layout->table->columns[layout->shown.items[position]];
}

static void add_cell(struct layout *layout, const char *text)
{
    size_t *width = &layout->widths.items[layout->cells.count % layout->shown.count], own = text_width(text);
    if (layout->style->width || own <= WIDEST_ALIGNED)
        *width = MAX_OF(*width, own);
    *array_push(&layout->cells) = arena_strdup(&layout->arena, text);
}

static void put_indent(const struct layout *layout, const struct value *row, struct buffer *out)
{
    size_t depth = (size_t)row[layout->depth_column].integer;
    buffer_puts(out, layout->hot_column >= 0 && row[layout->hot_column].integer ? "* " : "  ");
    if (depth >= DEEPEST_INDENT)
        buffer_printf(out, "[+%zu] ", depth - depth % DEEPEST_INDENT);
    buffer_fill(out, ' ', depth % DEEPEST_INDENT);
}

// The first step ends the row, and each further one gets a row that is otherwise empty.
static void add_path(struct layout *layout, char *steps)
{
    for (int depth = 0; steps; depth++) {
        char *end = strstr(steps, PATH_SEPARATOR);
        if (end)
            *end = '\0';
        for (size_t i = 1; depth && i < layout->shown.count; i++)
            add_cell(layout, "");
        AUTO_FREE char *line = xasprintf("%*s%s", MIN_OF(depth, DEEPEST_INDENT / 2) * 2, "", steps);
        add_cell(layout, line);
        steps = end ? end + strlen(PATH_SEPARATOR) : NULL;
    }
}

static void add_row(struct layout *layout, const struct value *row)
{
    SCOPED(buffer) struct buffer cell = {0};
    bool needs_indent = layout->depth_column >= 0;
    array_each (index, &layout->shown) {
        const struct column *column = &layout->table->columns[*index];
        cell.size = 0;
        if (needs_indent && column->unit == UNIT_TEXT) {
            put_indent(layout, row, &cell);
            needs_indent = false;
        }
        cell_put_readable(&cell, row[*index], column->unit, column->is_change);
        const char *text = buffer_text(&cell);
        if (column->is_path && index == &layout->shown.items[layout->shown.count - 1])
            add_path(layout, cell.data);
        else
            add_cell(layout, text);
    }
}

// Takes a column at a time from the widest text, until the table fits the terminal.
static void fit(struct layout *layout)
{
    size_t total = 0;
    array_each (width, &layout->widths) {
        *width = MIN_OF(*width, layout->style->width);
        total += *width + GAP;
    }
    for (; total > layout->style->width; total--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < layout->shown.count; i++)
            if (shown_column(layout, i)->unit == UNIT_TEXT && layout->widths.items[i] > (widest ? *widest : NARROWEST))
                widest = &layout->widths.items[i];
        if (!widest)
            return;
        --*widest;
    }
}

static void put_line(const struct layout *layout, const char *const *cells, struct buffer *out)
{
    SCOPED(buffer) struct buffer cell = {0};
    for (size_t i = 0; i < layout->shown.count; i++) {
        size_t width = layout->widths.items[i];
        // A tree's indentation is not part of what may be cut.
        bool is_indented = layout->depth_column >= 0 || shown_column(layout, i)->is_path;
        size_t indent = is_indented ? MIN_OF(strspn(cells[i], "* "), width / 2) : 0;
        cell.size = 0;
        buffer_put(&cell, cells[i], indent);
        text_put_shortened(&cell, cells[i] + indent, layout->style->width ? width - indent : SIZE_MAX);
        size_t own = text_width(buffer_text(&cell)), padding = width - MIN_OF(width, own);
        bool to_right = shown_column(layout, i)->unit != UNIT_TEXT && !(layout->style->bare && i == 0);
        buffer_fill(out, ' ', (i || !layout->style->bare ? GAP : 0) + (to_right ? padding : 0));
        buffer_put(out, cell.data, cell.size);
        if (!to_right && i + 1 < layout->shown.count)
            buffer_fill(out, ' ', padding);
    }
}

static void put_waiting_rows(struct layout *layout, bool has_header, struct output *out)
{
    if (layout->style->width)
        fit(layout);
    SCOPED(buffer) struct buffer line = {0};
    for (size_t first = 0; first < layout->cells.count; first += layout->shown.count) {
        line.size = 0;
        put_line(layout, layout->cells.items + first, &line);
        if (has_header && first == 0)
            text_style_put(layout->style, STYLE_FAINT, buffer_text(&line), &out->buffer);
        else
            buffer_put(&out->buffer, line.data, line.size);
        buffer_put_char(&out->buffer, '\n');
    }
    layout->cells.count = 0;
    arena_deinit(&layout->arena);
    output_pace(out);
}

void text_table_put(const struct table *table, const struct text_style *style, struct output *out)
{
    SCOPED(layout)
    struct layout layout = {.table = table,
                            .style = style,
                            .depth_column = table->is_tree ? table_find_column(table, "depth") : -1,
                            .hot_column = table_find_column(table, "hot")};
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].title)
            *array_push(&layout.shown) = i;
    if (!layout.shown.count)
        return;
    array_extend(&layout.widths, layout.shown.count);

    bool has_header = !style->bare;
    for (size_t i = 0; has_header && i < layout.shown.count; i++)
        add_cell(&layout, shown_column(&layout, i)->title);
    SCOPED(table_reader) struct table_reader reader = {table};
    for (const struct value *row; !out->failed && (row = table_reader_next(&reader));) {
        add_row(&layout, row);
        if (reader.index % MEASURED_ROWS == 0) {
            put_waiting_rows(&layout, has_header, out);
            has_header = false;
        }
    }
    put_waiting_rows(&layout, has_header, out);

    if (table->rows_dropped && !style->bare) {
        AUTO_FREE char *more = xasprintf("  (%s more)\n", format_count((int64_t)table->rows_dropped).text);
        text_style_put(style, STYLE_FAINT, more, &out->buffer);
    }
}
