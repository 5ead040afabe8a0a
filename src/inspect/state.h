// Reads threads, locks, awaits and the thread pool into the plain model.
#pragma once
#include "inspect/clr.h"

// Adds those of `parts` (of enum state_part) that `state` lacks, and the facts and notices of `clr`. Pointers into the
// state's threads stay valid. Threads work in any dump; the other parts fail in one without a heap.
struct error *clr_read_state(struct clr *clr, unsigned parts, struct process_state *state);

// The exception object at `address`, in the state's arena; or NULL if it is none.
const struct thrown_exception *clr_read_exception(struct clr *clr, uint64_t address, struct process_state *state);

// All in one, for a live process: its threads with their stacks, its locks and its deadlocks. It is stopped for a few
// milliseconds. Fails with the errno EPERM where ptrace is forbidden.
struct error *clr_look_at_process(int pid, struct process_state **out);
