// Merges threads whose stacks are equal by name, for `stack report` and the view `threads`.
#pragma once
#include "decode/trace.h"
#include "model/thread_stacks.h"

// The caller sets `trace`, which is to name the stacks, and zeroes the rest.
struct thread_census {
    struct trace *trace;
    ARRAY(struct counted_thread) threads;
    struct thread_groups groups; // once thread_census_group has run
};

void thread_census_deinit(struct thread_census *census);

// Copies `thread`. `stack` is one of the trace's, or 0.
void thread_census_add(struct thread_census *census, const struct thread_state *thread, uint32_t stack);

// With `raw_names`, frames are spelled as in Microsoft's tools: Module!Namespace.Type.Method(args).
void thread_census_group(struct thread_census *census, bool raw_names);

// The tables `stacks` and `threads`.
struct report *thread_groups_report(const struct thread_groups *groups);
