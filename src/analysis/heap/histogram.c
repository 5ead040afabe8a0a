#include "analysis/heap/histogram.h"

#include "analysis/heap/heap_view.h"

struct report *heap_histogram(const struct heap_graph *graph)
{
    static const struct column columns[] = {{"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE},
                                            {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
                                            {"name", "Type", UNIT_TEXT, ROLE_KEY},
                                            {"module", "Module", UNIT_TEXT, ROLE_KEY}};
    AUTO_FREE struct type_sums *sums = xcalloc(graph->type_table.count, sizeof *sums);
    struct heap_view totals = {graph};
    for (uint32_t node = 1; node < graph->first_root; node++) {
        sums[graph->types[node]].count += heap_count(graph, node);
        sums[graph->types[node]].bytes += heap_bytes(graph, node);
        totals.objects += heap_count(graph, node);
        totals.bytes += heap_bytes(graph, node);
    }
    struct report *report = heap_view_report(&totals, "heap", "Heap", true);
    uint32_t nodes = graph->origin.stored_nodes ? graph->origin.stored_nodes : graph->node_count;
    report_add_field(report, "nodes", NULL, UNIT_COUNT, value_whole(totals.objects + nodes - (graph->first_root - 1)));
    struct table *table = report_add_table(report, "types", "Types", columns, COUNT_OF(columns));
    array_each (type, &graph->type_table) {
        const struct type_sums *sum = &sums[type - graph->type_table.items];
        if (sum->count > 0)
            TABLE_ADD(table, value_whole(sum->bytes), value_whole(sum->count), value_text(type->name),
                      value_text(type->module));
    }
    table_sort(table, 0);
    return report;
}
