// Has the kernel sample a process: a timer for each thread runs while that thread does, and notes its stack.
//
// Threads that are born later inherit their parent's timer. The kernel allows that only for timers that are bound to a
// CPU, so each present thread takes a descriptor for each CPU. Closing them, as our death does, ends it all.
#pragma once
#include "base/error.h"
#include "target/mappings.h"

struct perf_sample {
    pid_t thread;           // in our pid namespace
    int64_t time_ns;        // on our CLOCK_MONOTONIC
    const uint64_t *frames; // in user space, leaf first, as far as frame pointers lead: the last may be no code at all
    uint32_t depth;
    bool in_kernel; // below those frames
    bool cut;       // at the kernel's limit of depth
};

struct perf_listener {
    void *context;
    void (*sample)(void *context, const struct perf_sample *sample);
    void (*mapped)(void *context, const struct mapping *mapping); // new executable memory
};

struct perf_status {
    bool sees_kernel;        // else a timer that fires in the kernel gives no sample
    size_t threads_left_out; // for want of descriptors; so are the threads that they start
    uint64_t lost;           // records for which a ring had no room
    bool was_full;           // `lost` may then fall short, since a loss is told only with the next record on its CPU
};

struct perf;

// Borrows `process`. May raise our soft limit on open files. The error's hint is the setting that would allow sampling.
struct error *perf_create(const struct process *process, int64_t period_ns, struct perf **out);
void perf_destroy(struct perf *perf);
DEFINE_AUTO(perf)

// Sampling is off at first.
void perf_enable(struct perf *perf, bool enabled);

// Delivers the records up to `until_ns`, in time order. The rings hold a good half second.
void perf_drain(struct perf *perf, int64_t until_ns, const struct perf_listener *listener);

struct perf_status perf_status(const struct perf *perf);
