#include "base/text.h"
#include "render/cell.h"
#include "render/render.h"
#include "render/text_table.h"

struct page {
    const struct text_style *style;
    struct output *out;
    bool started;
};

// Paragraphs have an empty line between them.
static struct buffer *begin_paragraph(struct page *page)
{
    if (page->started)
        buffer_put_char(&page->out->buffer, '\n');
    page->started = true;
    return &page->out->buffer;
}

static void put_heading(const struct page *page, const char *heading, struct buffer *out)
{
    SCOPED(buffer) struct buffer safe = {0};
    text_put_printable(&safe, heading);
    text_style_put(page->style, STYLE_BOLD, buffer_text(&safe), out);
    buffer_put_char(out, '\n');
}

static void put_summary(struct page *page, const struct report *report)
{
    size_t width = 0;
    SCOPED(buffer) struct buffer value = {0};
    for (size_t i = 0; i < report->summary.count; i++)
        if (cell_put_summary(&value, report, i))
            width = MAX_OF(width, strlen(report->summary.items[i].title));
    if (!width && !report->title)
        return;

    struct buffer *out = begin_paragraph(page);
    if (report->title)
        put_heading(page, report->title, out);
    size_t room = page->style->width > width + 24 ? page->style->width - width - 4 : SIZE_MAX;
    for (size_t i = 0; i < report->summary.count; i++) {
        value.size = 0;
        if (!cell_put_summary(&value, report, i))
            continue;
        buffer_printf(out, "  %-*s  ", (int)width, report->summary.items[i].title);
        text_put_shortened(out, buffer_text(&value), room);
        buffer_put_char(out, '\n');
    }
}

static void put_report(struct page *page, const struct report *report)
{
    if (!page->style->bare)
        put_summary(page, report);
    array_each (entry, &report->tables) {
        const struct table *table = *entry;
        if (!table->title || !table->row_count)
            continue;
        struct buffer *out = begin_paragraph(page);
        if (*table->title && !page->style->bare)
            put_heading(page, table->title, out);
        text_table_put(table, page->style, page->out);
    }
    array_each (section, &report->sections)
        put_report(page, *section);
}

void render_text(const struct report *report, const struct text_style *style, struct output *out)
{
    struct page page = {style, out};
    put_report(&page, report);
    if (style->bare)
        return;

    if (report->warnings.count)
        begin_paragraph(&page);
    array_each (warning, &report->warnings) {
        SCOPED(buffer) struct buffer label = {0};
        buffer_puts(&label, "warning [");
        text_put_printable(&label, warning->code);
        buffer_puts(&label, "]:");
        text_style_put(style, STYLE_WARNING, buffer_text(&label), &out->buffer);
        text_put_wrapped(&out->buffer, warning->message, label.size, 2, style->width);
    }
    if (report->advice) {
        text_put_printable(begin_paragraph(&page), report->advice);
        buffer_put_char(&out->buffer, '\n');
    }
}

const struct renderer text_renderer = {".txt", .write_styled = render_text, .is_brief = true};
