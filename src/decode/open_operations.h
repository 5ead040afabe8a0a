// The operations that are in memory, and their lives: begun, ended, and delivered once nothing refers to them.
// This is the inside of decode/operations.h, which decides from the events what happens to them.
#pragma once
#include <sys/queue.h>

#include "decode/activity_path.h"
#include "decode/operation_clock.h"
#include "decode/operation_names.h"
#include "decode/operations.h"

// An operation whose Stop was lost would stay for ever.
enum { OPERATION_OPEN_LIMIT = 100000 };

struct tracked {
    struct operation operation; // first, so that one converts to the other
    struct operation_meter meter;
    uint64_t pair_key, path_key; // the latter is 0 if it has no activity id of its own
    char *title;                 // for its name
    uint32_t holders;            // being open is one, and so is each child
    bool is_open;
    bool is_routed;
    bool is_span;  // of an ActivitySource
    bool is_inner; // a driver's part of a command of EF Core's
    TAILQ_ENTRY(tracked) by_age;
};

struct open_operations {
    struct operation_sink sink;
    struct operation_clock clock;
    struct operation_names names;
    struct map by_pair_key, by_path_key; // of the open ones
    TAILQ_HEAD(, tracked) by_age;
    size_t count;
    uint64_t last_id;
    uint64_t given_up; // ended to make room
};

void open_operations_init(struct open_operations *open, struct operation_sink sink);

// Ends them all first, and delivers nothing.
void open_operations_deinit(struct open_operations *open);

static inline struct tracked *tracked_of(const struct operation *operation)
{
    return (struct tracked *)operation;
}

// The caller fills in `model`'s keys, flags, kind and parent. The oldest may have to end to make room.
struct tracked *open_operations_begin(struct open_operations *open, const struct tracked *model);
void open_operations_end(struct open_operations *open, struct tracked *tracked);
void open_operations_end_all(struct open_operations *open);
void open_operations_release(struct open_operations *open, struct tracked *tracked);

// Both give NULL if there is none.
struct tracked *open_operations_paired(const struct open_operations *open, uint64_t pair_key);
struct tracked *open_operations_innermost(const struct open_operations *open, const struct activity_path *path);

// `tracked` and those that it is within begin (+1) or cease (-1) to wait for something.
void open_operations_wait(struct open_operations *open, struct tracked *tracked, enum time_part part, int change);

// From what is known by now. `route_values` may be NULL.
void open_operations_name(struct open_operations *open, struct tracked *tracked, const char *route_values);
