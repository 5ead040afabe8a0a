#include "analysis/heap/duplicates.h"

#include <xxhash.h>

#include "base/text.h"

enum { LISTED = 100, SHOWN_UNITS = 200, BRIEF_ROWS = 3 };

struct copies {
    uint32_t node, count;
    uint64_t wasted_bytes;
};

static int compare_copies(const void *left, const void *right)
{
    const struct copies *a = left, *b = right;
    return a->wasted_bytes != b->wasted_bytes ? COMPARE(b->wasted_bytes, a->wasted_bytes) : COMPARE(a->node, b->node);
}

static void add_row(const struct heap_view *view, const struct copies *copies, struct table *table)
{
    const struct heap_graph *graph = view->graph;
    struct utf16 text = graph->contents.read_string(graph->contents.context, graph->addresses[copies->node]);
    SCOPED(buffer) struct buffer shown = {0};
    text_put_utf16(&shown, (struct utf16){text.bytes, MIN_OF(text.units, SHOWN_UNITS)});
    buffer_puts(&shown, text.units > SHOWN_UNITS ? "..." : "");
    TABLE_ADD(table, value_integer((int64_t)copies->wasted_bytes), value_integer(copies->count),
              value_integer((int64_t)text.units), value_text(view->options->redact ? NULL : buffer_text(&shown)));
}

// Two strings count as equal if their 64-bit hashes are.
void heap_add_duplicate_strings(struct heap_view *view, struct report *report)
{
    static const struct column columns[] = {{"wasted_bytes", "Wasted", UNIT_BYTES, ROLE_ADDITIVE},
                                            {"count", "Copies", UNIT_COUNT, ROLE_ADDITIVE},
                                            {"length", "Length", UNIT_ID, ROLE_KEY},
                                            {"text", "Text", UNIT_TEXT, ROLE_KEY}};
    const struct heap_graph *graph = view->graph;
    if (!graph->contents.read_string)
        return;
    uint32_t type = 0;
    for (uint32_t id = 1; id < graph->type_table.count && !type; id++)
        type = text_equal(graph->type_table.items[id].name, "System.String") ? id : 0;
    const struct heap_tree *reachable = heap_view_dominators(view);
    SCOPED(map) struct map seen = {0}; // hash -> a node, and how many there are
    for (uint32_t i = 0; i < reachable->count; i++) {
        uint32_t node = reachable->order[i];
        if (graph->types[node] != type)
            continue;
        struct utf16 text = graph->contents.read_string(graph->contents.context, graph->addresses[node]);
        uint64_t *entry = map_at(&seen, XXH3_64bits(text.bytes, 2 * text.units));
        *entry = map_pair(node, (uint32_t)*entry + 1);
    }

    AUTO_ARRAY ARRAY(struct copies) all = {0};
    uint64_t wasted_bytes = 0;
    struct map_slot slot;
    for (size_t position = 0; map_next(&seen, &position, &slot);) {
        struct copies copies = {(uint32_t)(slot.value >> 32), (uint32_t)slot.value};
        wasted_bytes += copies.wasted_bytes = (copies.count - 1) * heap_size(graph, copies.node);
        if (copies.count > 1)
            *array_push(&all) = copies;
    }
    array_sort(&all, compare_copies);
    report_add_field(report, "duplicate_string_bytes", "Duplicate strings", UNIT_BYTES,
                     value_integer((int64_t)wasted_bytes));
    bool is_aside = view->options->tree || view->options->type;
    struct table *table =
        report_add_table(report, "strings", is_aside ? NULL : "Duplicate strings", columns, COUNT_OF(columns));
    for (size_t i = 0; i < MIN_OF(all.count, view->options->brief ? BRIEF_ROWS : LISTED); i++)
        add_row(view, &all.items[i], table);
    table->rows_dropped = all.count - table->row_count;
}
