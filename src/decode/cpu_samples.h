// A trace's CPU time in milliseconds, whatever its source. For wall time, see decode/thread_samples.h.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

// From the best to the worst. The first three are also the `kind` of their samples.
enum cpu_source {
    CPU_FROM_KERNEL = 16,
    CPU_FROM_ACCOUNTS, // the runtime's samples, weighted by each thread's CPU time
    CPU_FROM_BURSTS,   // the same without accounts, since the process could not be seen

    // The trace has only the runtime's samples of every thread, and they come as from thread_samples_listen. Which of
    // them wait is known once stacks have names: analysis/thread_time.h takes those out.
    CPU_FROM_THREAD_SAMPLES,
};

// Known before the first sample. Among several recordings, that of the latest.
enum cpu_source cpu_samples_source(const struct trace *trace);

static inline enum cpu_source cpu_source_of_kind(uint32_t kind)
{
    return kind >= CPU_FROM_KERNEL && kind < CPU_FROM_THREAD_SAMPLES ? kind : CPU_FROM_THREAD_SAMPLES;
}

// "kernel", "weighted" or "estimated".
const char *cpu_source_name(enum cpu_source source);

// Our own samples reach `sink` as they arrive, in time order. One with a `count` of 1 shows where its thread was at
// `time_ns`, and stands for `duration_ns` of CPU time from `shift_ns` later. One with a `count` of 0 is time from
// the thread's accounts, within half a second of `time_ns`: it says nothing of what the thread did at that moment.
//
// Work for the GC has the leaf OWN_FRAME_GC.
void cpu_samples_listen(struct trace *trace, struct sample_sink sink);

// The same, but never CPU_FROM_THREAD_SAMPLES.
void cpu_samples_listen_to_ours(struct trace *trace, struct sample_sink sink);
