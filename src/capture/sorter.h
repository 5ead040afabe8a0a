// Holds copies of events, stacks included, and gives them back in time order. A zeroed sorter is empty and ready.
//
// A runtime sends one thread's events after another's, so they come in ascending runs. Those are kept whole and merged
// on the way out. Events of equal time keep their order.
#pragma once
#include "base/array.h"
#include "base/buffer.h"
#include "model/event.h"

struct sorter {
    size_t bytes; // that it holds

    struct buffer open_run;
    int64_t open_run_end_ns;
    ARRAY(struct sorter_entry) heap;
    uint64_t runs_made;

    ARRAY(struct held_stack *) stacks; // those that the memos of `stack_version` point to
    size_t stack_bytes;
    uint32_t stack_version;
    struct held_stack *last_stack; // of the event that was last taken
    struct run *last_run;          // which that event emptied
};

void sorter_deinit(struct sorter *sorter);

// Ignores the event's own type and time, and uses the memo of its stack.
void sorter_add(struct sorter *sorter, uint32_t type_id, int64_t time_ns, const struct event *event);

// Takes the oldest event, unless it is later than `until_ns`. It lasts until the next call, and its stack's memo is the
// caller's to use.
bool sorter_take(struct sorter *sorter, int64_t until_ns, uint32_t *out_type_id, struct event *out);
