// Reads threads, locks, awaits and the thread pool into the plain model.
#pragma once
#include "inspect/clr.h"

// Adds those of `parts` (of enum state_part) that `state` lacks, and the facts and notices of `clr`. Pointers into the
// state's threads stay valid. Threads work in any dump; the other parts fail in one without a heap.
struct error *clr_read_state(struct clr *clr, unsigned parts, struct process_state *state);

// What a chain of awaits may consist of, besides the async methods that wait.
struct async_extras {
    bool plain_tasks, completed;
};

// As for STATE_ASYNC.
struct error *clr_read_async(struct clr *clr, struct async_extras extras, struct process_state *state);

// Calls `visit` for each object in the thread pool's queues, with the kind of its queue.
void clr_each_work_item(struct clr *clr, void (*visit)(void *context, const char *queue, uint64_t item), void *context);

// The exception object at `address`, in the state's arena; or NULL if it is none.
const struct thrown_exception *clr_read_exception(struct clr *clr, uint64_t address, struct process_state *state);

// All in one, for a live process: its threads with their stacks, its locks and its deadlocks. It is stopped for a few
// milliseconds. Fails with the errno EPERM where ptrace is forbidden.
struct error *clr_look_at_process(int pid, struct process_state **out);
