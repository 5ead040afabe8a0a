#include "render/compat/top_n.h"

#include <math.h>

#include "base/text.h"
#include "model/method.h"

enum { NAME_WIDTH = 70, NAME_GAP = 4, PERCENT_WIDTH = 20 };

// Puts as much of `*name` as fits the column, and moves past it. Returns the width that is left.
static size_t put_name_part(const char **name, struct buffer *out)
{
    size_t left = NAME_WIDTH;
    for (const char *end = *name + strlen(*name); left && *name < end; left--)
        text_put_character(out, text_next(name, end));
    return left;
}

// To two places, without trailing zeros.
static void put_percent(struct value percent, size_t width, struct buffer *out)
{
    size_t start = out->size;
    buffer_put_decimal(out, llround(value_as_number(percent) * 100), 2);
    buffer_put_char(out, '%');
    buffer_fill(out, ' ', width - MIN_OF(width, out->size - start));
}

void render_top_n(const struct table *methods, const struct top_n_style *style, struct output *output)
{
    struct buffer *out = &output->buffer;
    SCOPED(buffer) struct buffer text = {0};
    buffer_printf(&text, "%zu. ", methods->row_count);
    int number_width = (int)text.size;
    text.size = 0;
    buffer_printf(&text, "Top %zu Functions (%s)", methods->row_count, style->inclusive ? "Inclusive" : "Exclusive");
    buffer_printf(out, "%-*s%-*s%s\n", number_width + NAME_WIDTH + NAME_GAP, buffer_text(&text), PERCENT_WIDTH,
                  "Inclusive", "Exclusive");

    for (size_t i = 0; i < methods->row_count; i++, output_pace(output)) {
        const char *name = table_value(methods, i, "short_name").text;
        text.size = 0;
        text_put_printable(&text, text_equal(name, UNNAMED_METHOD.name) ? "Missing Symbol" : name);
        name = buffer_text(&text);

        size_t start = out->size;
        buffer_printf(out, "%zu.", i + 1);
        buffer_fill(out, ' ', (size_t)number_width - (out->size - start));
        buffer_fill(out, ' ', put_name_part(&name, out) + NAME_GAP);
        put_percent(table_value(methods, i, "total_percent"), PERCENT_WIDTH, out);
        put_percent(table_value(methods, i, "self_percent"), 0, out);
        while (style->verbose && *name) {
            buffer_printf(out, "\n%*s", number_width, "");
            put_name_part(&name, out);
        }
        buffer_put_char(out, '\n');
    }
}
