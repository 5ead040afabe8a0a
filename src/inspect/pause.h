// Stops every thread of a process for a moment, with ptrace.
//
// No signal is used, so the kernel lets the process run on however clrlens ends. The stopping is done by a thread that
// lasts no longer than the pause, which also frees a thread of the process that was too slow to stop.
#pragma once
#include "formats/core.h"
#include "target/process.h"

struct paused_thread {
    pid_t id;                  // in our pid namespace
    struct core_thread inside; // with the id in its own
};

struct pause {
    ARRAY(struct paused_thread) threads;
    size_t late_count; // of those that did not stop, being stuck in the kernel. They are not listed
    int64_t duration_ns;
};

void pause_deinit(struct pause *pause);

// Calls `work` while the process stands still, and returns its error. `*pause` starts zeroed, and is filled by then.
struct error *pause_run(const struct process *process, struct pause *pause, struct error *(*work)(void *context),
                        void *context);
