// Records what the kernel counts about the target: its threads' CPU time, its memory, and its cgroup's troubles.
#pragma once
#include "capture/memory_meter.h"
#include "capture/own.h"
#include "target/cgroup.h"
#include "target/threads.h"

struct accounts {
    struct own *own;
    const struct process *process;
    struct cgroup cgroup;
    struct threads *threads;
    struct memory_meter memory;
    int64_t time_ns;
};

// Borrows both.
void accounts_init(struct accounts *accounts, struct own *own, const struct process *process);
void accounts_deinit(struct accounts *accounts);

// Writes OWN_THREAD_TIMES, OWN_RESOURCES and OWN_MEMORY, unless the process has ended or cannot be seen.
void accounts_record(struct accounts *accounts);
