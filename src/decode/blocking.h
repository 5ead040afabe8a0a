// The times for which threads were blocked on a lock or a wait handle, as samples in milliseconds with the stack at
// which they began. One that has not ended when the trace does, as in a deadlock, lasts until then.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

struct blocking_totals {
    uint64_t unfinished;
    int64_t longest_ns; // of those in the selected time
};

// The label is the lock's id, and the kind is the thread that owned it. Both are 0 before .NET 8.
const struct blocking_totals *contention_listen(struct trace *trace, struct sample_sink sink);

// From .NET 9 on. Samples have the kind WAIT_MEASURED.
const struct blocking_totals *wait_handles_listen(struct trace *trace, struct sample_sink sink);
enum { WAIT_MEASURED = 1 << 16 };
