// Takes the stack of every thread, by turning the runtime's sampler on for a moment.
#pragma once
#include "model/code_map.h"
#include "model/event.h"
#include "model/thread_stacks.h"
#include "target/target.h"

struct thread_dump_options {
    int64_t measure_ns;     // for which CPU use is measured first; or 0
    int64_t sample_ns;      // for which the sampler runs; or 0 for as short as will do
    int64_t timeout_ns;     // for each step that depends on the runtime
    struct code_map *names; // gets the process's methods; or NULL to spare it the listing
    struct messenger messenger;
};

// Both come from the loop, at the end.
struct thread_dump_listener {
    void *context;
    // The stack is of addresses, and empty for a thread that runs no managed code.
    void (*thread)(void *context, const struct thread_state *thread, struct event_stack *stack);
    void (*done)(void *context, struct error *err); // takes over `err`, and may destroy the dump
};

struct thread_dump;
struct thread_dump *thread_dump_create(struct loop *loop, struct runtime *runtime,
                                       const struct thread_dump_options *options,
                                       const struct thread_dump_listener *listener);
void thread_dump_destroy(struct thread_dump *dump);
