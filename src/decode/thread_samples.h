// The runtime's thread samples, as stretches of time in milliseconds.
//
// The sampler visits every managed thread at each tick, running or not, and its ticks come far less often than the
// header claims. So a sample weighs the time until its thread's next one, or one tick if the thread is not in the next.
// Samples in a row with the same stack become one.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

// `sample.kind`: the runtime found the thread in managed code. Its absence means little: .NET 9 and 10.0 hardly ever
// say so.
enum { SAMPLE_WAS_MANAGED = 1 };

// `sample.kind`: the thread is known to have waited.
enum { SAMPLE_WAITING = 1 << 8 };

// Each thread's samples reach `sink` in time order, the last of them when the trace finishes.
void thread_samples_listen(struct trace *trace, struct sample_sink sink);

static inline bool thread_sample_was_managed(const struct event *event)
{
    enum { PAYLOAD_MANAGED = 2 };
    return event->payload_size && event->payload[0] == PAYLOAD_MANAGED;
}

// Before .NET 6, sleeping and locking have no frame of their own: the thread seems to stand in the caller.
static inline bool runtime_hides_waits(unsigned major_version)
{
    return major_version && major_version < 6;
}
