// Runs a command under a keeper, with a diagnostic port at which each of its runtimes waits before it starts.
#pragma once
#include "target/port.h"
#include "target/process.h"

struct launch_options {
    char *const *command;
    bool show_output, stdout_taken, stdin_taken; // as in keeper.h
};

struct launch_listener {
    void *context;
    port_callback *wants;
    // For the runtimes that never come to the port: shows each descendant that has several threads, again and again,
    // and less often as time passes. May take `process` over and leave it zeroed. Returns whether the search is to go
    // on.
    bool (*sees)(void *context, struct process *process);
    // Comes once. Takes over `err`, which tells that the command could not be run.
    void (*ended)(void *context, struct error *err, int exit_code);
};

struct launch;

// Forks, so the caller must have no other threads.
struct error *launch_create(struct loop *loop, const struct launch_options *options,
                            const struct launch_listener *listener, struct launch **out);

// Leaves whatever still runs to the keeper.
void launch_destroy(struct launch *launch);

void launch_end_search(struct launch *launch);

// Whether `process` is the command, or descends from it.
bool launch_includes(const struct launch *launch, const struct process *process);
bool launch_is_command(const struct launch *launch, const struct process *process);

// As port_release.
void launch_release(struct launch *launch, const struct channel *channel);

// Signals the command, unless it has ended.
void launch_signal(struct launch *launch, int number);
