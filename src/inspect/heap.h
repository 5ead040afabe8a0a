// The managed heap: how it is laid out, and a walk over its objects, dead ones and free space included.
//
// Each function here fails, in words for the user, if the dump has no heap. A stretch that cannot be walked is skipped,
// and adds a notice with the code WARNING_INCOMPLETE.
#pragma once
#include "inspect/objects.h"
#include "model/heap_graph.h"

enum segment_kind {
    SEGMENT_GEN0,
    SEGMENT_GEN1,
    SEGMENT_GEN2,
    SEGMENT_LARGE,
    SEGMENT_PINNED,
    SEGMENT_FROZEN,
    SEGMENT_EPHEMERAL, // without regions: the one that ends in generations 1 and 0
};

struct clr_segment {
    uint64_t address;             // of the runtime's record
    uint64_t start, end;          // of its objects
    uint64_t committed, reserved; // where those end
    enum segment_kind kind;
    uint32_t heap; // an index in `heaps`
};

// One for workstation GC, and several for server GC.
struct clr_gc_heap {
    uint64_t address;                            // 0 for workstation GC
    uint64_t generation_starts[3];               // without regions: where generations 0, 1 and 2 begin
    uint64_t finalizable_start, finalizable_end; // slots of the objects that are registered for finalization
    uint64_t ready_start, ready_end;             // and of those that wait for their finalizer to run
};

struct clr_heap {
    bool is_server, has_regions;
    ARRAY(struct clr_gc_heap) heaps;
    ARRAY(struct clr_segment) segments; // by address
};

struct error *clr_heap(struct clr *clr, const struct clr_heap **out);

// The segment whose objects cover `address`, or NULL.
const struct clr_segment *clr_segment_of(const struct clr_heap *heap, uint64_t address);

// A frozen object counts as generation 2.
enum heap_generation clr_generation_of(const struct clr_heap *heap, const struct clr_segment *segment,
                                       uint64_t address);

// Calls `visit` for each object by address, until it returns false. `only` is one segment, or NULL for all.
struct error *clr_walk(struct clr *clr, const struct clr_segment *only,
                       bool (*visit)(void *context, const struct clr_object *object), void *context);

struct clr_tally {
    const struct clr_type *type;
    uint64_t count, bytes;
    uint64_t by_generation[HEAP_NO_GENERATION]; // bytes
};

// What a walk over everything would add up to for each method table, in no order, and much faster.
struct error *clr_census(struct clr *clr, const struct clr_tally **out, size_t *out_count);
