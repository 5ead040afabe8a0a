// What a heap walk says beside its objects: roots, dependent handles, generations, and when its collection began and
// ended. Other threads tell some of it, and other collections tell the like, so all is kept with its time, and sorted
// out at the end. A zeroed log is empty and ready.
#pragma once
#include "decode/heap_types.h"

struct timed_root {
    int64_t time_ns;
    uint64_t address;
    uint64_t detail; // ROOT_DEPENDENT: the key's address. A static: the index of its type, and its name in `fields`
    enum heap_root_kind kind;
};

struct timed_range {
    int64_t time_ns;
    struct heap_range range;
};

struct milestone {
    int64_t time_ns;
    uint32_t known; // the event
};

struct heap_roots {
    ARRAY(struct timed_root) roots;
    ARRAY(struct timed_range) ranges;
    ARRAY(struct milestone) milestones;
    struct interner fields;
};

void heap_roots_deinit(struct heap_roots *log);
bool heap_roots_wants(const struct event_type *type);
void heap_roots_note(struct heap_roots *log, struct heap_types *types, const struct event *event);

struct time_span {
    int64_t start_ns, end_ns; // INT64_MIN and INT64_MAX where the event is missing
};

struct time_span heap_roots_collection_at(const struct heap_roots *log, int64_t time_ns);

struct heap_index;

// Adds the roots and dependent handles of one collection to `graph`, and its generations as they were after `walk_ns`.
void heap_roots_export(const struct heap_roots *log, const struct heap_types *types, struct time_span collection,
                       int64_t walk_ns, const struct heap_index *index, struct heap_graph *graph);
