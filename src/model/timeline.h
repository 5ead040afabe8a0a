// What each thread did when, for exports that keep the order of time. Memory stays bounded: spans go to a spool.
// A zeroed timeline is empty and ready.
#pragma once
#include "base/spool.h"
#include "model/profile.h"

#define STACK_DROPPED UINT32_MAX

struct timeline_thread {
    uint64_t id;
    int64_t end_ns;
    bool is_left_out; // it has no steps
};

struct timeline {
    ARRAY(struct timeline_thread) threads; // in the order of their first samples
    struct map thread_numbers;             // id -> index + 1
    struct spool spans;                    // a lane for each thread
    uint32_t *stack_map; // owned. If set, what each stack has become since it was added: another id, or STACK_DROPPED
};

void timeline_deinit(struct timeline *timeline);

// Each thread's samples come in time order. One that starts before the last has ended is put off until then.
void timeline_add(struct timeline *timeline, const struct sample *sample);

// A frame that a thread enters or leaves. Steps nest properly, and their time never goes back.
struct timeline_step {
    bool enters;
    uint32_t stack; // the frame is this stack's leaf
    int64_t time_ns;
};

// Calls `visit` for each step of one thread. `stacks` is the table that the (mapped) stacks belong to.
void timeline_replay(struct timeline *timeline, size_t thread_index, const struct stack_table *stacks,
                     void (*visit)(void *context, struct timeline_step step), void *context);
