// Questions about the whole heap: what is alive, what holds an object, and what an object holds.
//
// The graph is built when one first needs it, and takes about 30 bytes for each object.
#pragma once
#include "inspect/roots.h"

// Every object but free space is a node, by address, the dead ones too. It is sealed, has the notices of `clr`, and
// names fields and reads strings through `clr`. An analysis may change it only as heap_settle_roots does.
struct error *clr_graph(struct clr *clr, struct heap_graph **out);

// Destroys `clr`, and hands over its graph, which then knows no contents.
struct error *clr_into_graph(struct clr *clr, struct heap_graph **out);

// Finds the objects that a root reaches, for clr_is_live.
struct error *clr_mark(struct clr *clr);

// After clr_mark. False for an address at which no object begins.
bool clr_is_live(const struct clr *clr, uint64_t address);

// From a root's object to the target, both included.
struct clr_path {
    const struct clr_root *root;
    const uint64_t *objects;
    size_t count;
};

// Calls `visit` with a shortest path from each root that reaches `target`, in the order of clr_roots, until it returns
// false. A path lasts for its call. Fails if no object begins at `target`.
struct error *clr_paths_to(struct clr *clr, uint64_t target, bool (*visit)(void *context, const struct clr_path *path),
                           void *context);

// Calls `visit` for `start` and for every object that it reaches, once each, until it returns false.
struct error *clr_walk_from(struct clr *clr, uint64_t start,
                            bool (*visit)(void *context, const struct clr_object *object), void *context);
