// What can be told from the name of a type on the heap, and how reports spell it.
#pragma once
#include "base/buffer.h"
#include "model/heap_graph.h"

enum type_trait {
    TRAIT_ARRAY = 1 << 0,
    TRAIT_COLLECTION = 1 << 1,  // one of the framework's
    TRAIT_PART = 1 << 2,        // of such a collection, if that is what holds it: an entry, a node, a segment
    TRAIT_OWNS_ARRAYS = 1 << 3, // the arrays that it refers to are its storage, not its elements
    TRAIT_USERS = 1 << 4,       // a class that someone wrote, outside the framework
};

// By type, of enum type_trait. The caller frees it.
uint8_t *heap_type_traits(const struct heap_graph *graph);

enum spelling {
    SPELL_FULL,  // System.Collections.Generic.List<Shop.Order>
    SPELL_BRIEF, // System.Collections.Generic.List<Order>
    SPELL_SHORT, // List<Order>
};

void heap_put_type_name(struct buffer *out, const char *name, enum spelling spelling);

// `static Cache`, `[local variable]`.
void heap_put_root_name(struct buffer *out, const struct heap_graph *graph, uint32_t root, enum spelling spelling);

// A bit for each type that `typed` means, which the caller frees; or NULL, with a warning in `report`, if it means
// none. It is a whole name, else a name without namespaces or type arguments, else any part of one. `*` stands for any
// text, and case matters only if it has to.
uint8_t *heap_match_types(const struct heap_graph *graph, const char *typed, struct report *report);
