// The types that a heap walk speaks of. A type's name may come after its objects, and its module's last of all.
// A zeroed table is empty and ready.
#pragma once
#include "model/event.h"
#include "model/heap_graph.h"
#include "model/method.h"

struct walked_type {
    uint64_t id, module_id;
    uint32_t name; // in `text`
};

struct heap_types {
    ARRAY(struct walked_type) types;
    struct map numbers; // id -> index + 1
    struct map modules; // id -> path, in `text`
    struct interner text;
};

void heap_types_deinit(struct heap_types *types);

// The index in `types` for one of the runtime's ids, described yet or not.
uint32_t heap_types_index(struct heap_types *types, uint64_t id);

void heap_types_note_types(struct heap_types *types, const struct event *bulk_type);
void heap_types_note_module(struct heap_types *types, const struct event *module);

// Gives a type the `module` and `type` of `named`, spelled as in an event.
void heap_types_rename(struct heap_types *types, uint32_t index, struct method named);

// As struct heap_type spells it, or "" if no event has told.
const char *heap_types_name(const struct heap_types *types, uint32_t index);

// Adds a type to `graph`, and returns its id there.
uint32_t heap_types_export(const struct heap_types *types, uint32_t index, struct heap_graph *graph);
