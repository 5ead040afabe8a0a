// The parts of a .gcdump, found and checked for size, with its nodes still encoded. The first step of reading one.
#pragma once
#include "formats/gcdump_format.h"

struct gcdump_type {
    const char *name, *module;
    uint32_t size;    // of a node that gives none
    float multiplier; // 1 unless the heap was sampled
};

struct gcdump_file {
    ARRAY(struct gcdump_type) types; // at least one
    uint32_t node_count, root;
    const uint8_t *offsets, *addresses; // 4 and 8 bytes for each node
    struct cursor blob;
    bool is_sampled;
    struct arena arena;
};

// `file` starts zeroed, and borrows from `bytes`. The origin, ranges and notices go straight into `graph`.
struct error *gcdump_file_parse(struct cursor bytes, struct gcdump_file *file, struct heap_graph *graph);
void gcdump_file_deinit(struct gcdump_file *file);
