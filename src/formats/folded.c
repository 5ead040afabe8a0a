// Writes a line for each stack, `root;...;leaf weight`, for flamegraph.pl. Time is in microseconds.
#include <math.h>

#include "base/text.h"
#include "formats/export.h"
#include "model/call_tree.h"

// The format has no escapes, so a name gives up its line breaks and semicolons.
static void put_name(struct method method, struct buffer *scratch, struct buffer *line)
{
    scratch->size = 0;
    method_put_exported_name(method, scratch);
    size_t start = line->size;
    text_put_printable(line, buffer_text(scratch));
    for (char *at = line->data + start; (at = memchr(at, ';', (size_t)(line->data + line->size - at)));)
        *at = ':';
}

static void folded_write(const struct export *export, struct output *out)
{
    const struct profile *profile = export->profile;
    SCOPED(call_tree) struct call_tree tree = call_tree_build(profile);
    SCOPED(buffer) struct buffer line = {0}, scratch = {0};
    AUTO_ARRAY ARRAY(size_t) line_sizes = {0}; // by depth
    double scale = profile->unit == UNIT_MS ? 1000 : 1;
    for (struct call_walk walk = {&tree}; call_walk_next(&walk) && !out->failed;) {
        if (walk.leaving)
            continue;
        line.size = *array_at(&line_sizes, walk.depth - 1);
        if (line.size)
            buffer_put_char(&line, ';');
        put_name(method_table_get(&profile->methods, stack_table_node(&profile->stacks, walk.stack).frame), &scratch,
                 &line);
        *array_at(&line_sizes, walk.depth) = line.size;

        double weight = round(tree.nodes[walk.stack].weights.self * scale);
        if (weight > 0)
            buffer_printf(&out->buffer, "%s %.0f\n", buffer_text(&line), weight);
        output_pace(out);
    }
}

const struct exporter folded_exporter = {".folded", folded_write};
