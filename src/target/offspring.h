// Runs a command, and tells of each .NET process that descends from it, but for the SDK's tools.
#pragma once
#include "target/target.h"

struct offspring_listener {
    void *context;
    // `spec` leads target_create to the process. Whoever returns true calls offspring_release in the end.
    bool (*wants)(void *context, const struct process *process, const struct target_spec *spec);
    void (*ended)(void *context, struct error *err, int exit_code); // as in launch_listener
};

struct offspring;

// Takes the command and the timeout from `spec`. As launch_create, it forks.
struct error *offspring_create(struct loop *loop, const struct target_spec *spec,
                               const struct offspring_listener *listener, struct offspring **out);
void offspring_destroy(struct offspring *offspring);

// Once its target is destroyed: resumes the process if nobody has, and lets go of it.
void offspring_release(struct offspring *offspring, const struct target_spec *spec);

// Signals the command, and each process that was told of and still runs.
void offspring_signal(struct offspring *offspring, int number);

// What the process is there for, in words that are the same in every run: a benchmark, a test assembly, or else its
// app. The caller frees it.
char *offspring_name(const struct process *process);
