// The table `types` of the view `heap`, which a snapshot and a live process's census both fill.
#pragma once
#include "model/heap_graph.h"
#include "model/report.h"

struct type_figures {
    double bytes;
    struct value count, retained, owned;
    struct value by_generation[HEAP_NO_GENERATION]; // bytes
};

// Without a graph, text does not show `retained_bytes`, and there is no `owned_bytes`.
struct table *types_table_create(struct report *report, const char *title, bool has_graph);
void types_table_add(struct table *table, struct heap_type type, const struct type_figures *figures,
                     double total_bytes);
