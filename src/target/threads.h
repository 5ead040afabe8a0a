// The kernel's accounts of a process's threads. A thread that has not run costs one read of a file that stays open.
#pragma once
#include "target/process.h"

struct thread_account {
    pid_t id;       // in our pid namespace
    pid_t inner_id; // in its own, as events give it
    const char *name;
    uint64_t cpu_ns, system_ns;         // since it began
    uint64_t new_cpu_ns, new_system_ns; // of those, since the last poll
    char state;                         // as proc(5) gives it
    uint64_t queued_ns;                 // since it began: ready to run, and without a core
};

struct threads;

// Raises our limit on open files as far as it goes, and returns how many may stay open for the sake of threads.
size_t threads_descriptor_budget(void);

// Borrows `process`.
struct threads *threads_create(const struct process *process);
void threads_destroy(struct threads *threads);

// Calls back for each thread that is new, or has run since the last poll.
void threads_poll(struct threads *threads, void (*changed)(void *context, const struct thread_account *account),
                  void *context);

// The id that events give a thread. One that has ended unseen keeps `id`.
pid_t threads_inner_id(struct threads *threads, pid_t id);
