// Tells how much CPU time each thread of a process has used since the last reading.
#pragma once
#include "target/threads.h"

// Stands for all threads that ended between two readings, whose time only the process's own account still has.
enum { ENDED_THREADS = 0 };

struct cpu_use {
    uint64_t thread; // as events give it
    const char *name;
    int64_t cpu_ns, system_ns; // the latter is part of the former, and comes in steps of 10 ms
};

typedef void cpu_use_callback(void *context, const struct cpu_use *use);

struct cpu_meter {
    const struct process *process;
    struct threads *threads;
    struct cpu_use explained; // of the process's totals
    cpu_use_callback *callback;
    void *context;
};

// Borrows `process`, and takes the first reading.
void cpu_meter_init(struct cpu_meter *meter, const struct process *process);

// Takes a zeroed meter too.
void cpu_meter_deinit(struct cpu_meter *meter);

// Calls back for each thread that has run, unless `callback` is NULL.
void cpu_meter_read(struct cpu_meter *meter, cpu_use_callback *callback, void *context);
