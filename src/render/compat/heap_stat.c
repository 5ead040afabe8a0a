#include "render/compat/heap_stat.h"

#include "base/text.h"
#include "base/units.h"

static void put_total(const struct report *heap, const char *key, const char *title, struct buffer *out)
{
    buffer_printf(out, "%15s  %s\n", format_count(report_find_field(heap, key)->value.integer).text, title);
}

void render_heap_stat(const struct report *heap, struct output *output)
{
    struct buffer *out = &output->buffer;
    put_total(heap, "bytes", "GC Heap bytes", out);
    put_total(heap, "nodes", "GC Heap objects", out);
    buffer_printf(out, "\n%15s  %8s  Type\n", "Object Bytes", "Count");

    const struct table *types = report_find_table(heap, "types");
    for (size_t i = 0; i < types->row_count; i++, output_pace(output)) {
        const char *module = table_value(types, i, "module").text;
        buffer_printf(out, "%15s  %8s  ", format_count(table_value(types, i, "bytes").integer).text,
                      format_count(table_value(types, i, "count").integer).text);
        text_put_printable(out, table_value(types, i, "name").text);
        buffer_puts(out, *module ? "  [" : "");
        text_put_printable(out, module);
        buffer_puts(out, *module ? ".dll]\n" : "\n");
    }
}
