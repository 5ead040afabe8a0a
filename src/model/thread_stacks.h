// Where every thread was at one moment.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"

struct thread_state {
    uint64_t id;        // as events give it
    const char *name;   // empty where the process cannot be seen, and then the next three are not known
    const char *state;  // the kernel's, in a word: "running", "sleeping"
    int64_t cpu_ns;     // since it began
    double cpu_percent; // of one core, just before the moment; NaN if that was not measured
    bool in_native;     // outside managed code, as far as the runtime can tell
};

// Threads with the same stack.
struct thread_group {
    ARRAY(const char *) frames;         // leaf first; none for threads that run no managed code
    ARRAY(struct thread_state) threads; // the busiest first
};

// A zeroed one is empty and ready.
struct thread_groups {
    ARRAY(struct thread_group) all; // the largest first
    struct arena arena;
};

void thread_groups_deinit(struct thread_groups *groups);
