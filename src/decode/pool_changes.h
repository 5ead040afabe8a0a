// How the thread pool grew and shrank, and why.
#pragma once
#include "decode/trace.h"

enum { POOL_NOT_KNOWN = -1 };

struct pool_change {
    int64_t time_ns;
    enum { POOL_THREAD_STARTED, POOL_THREAD_STOPPED, POOL_GOAL_SET } kind;
    int64_t threads;    // that exist after it, or POOL_NOT_KNOWN
    int64_t goal;       // how many the pool lets work at once, or POOL_NOT_KNOWN
    const char *reason; // static. For a goal, the runtime's own: "Starvation", "ClimbingMove"
    bool is_starved;    // the goal rose because workers were blocked
};

struct pool_changes {
    ARRAY(struct pool_change) all; // in time order, within the selected time
    int64_t threads_seen_first;    // or POOL_NOT_KNOWN
};

// The result belongs to the trace.
const struct pool_changes *pool_changes_listen(struct trace *trace);
