// The frame of a series of snapshots or dumps for a user at a console: one step after another, each of which runs the
// loop, and signals that stop it.
#pragma once
#include "capture/triggers/rounds.h"
#include "cli/interrupts.h"

// Starts zeroed.
struct series_console {
    struct runtime *runtime;
    struct loop *loop; // a signal quits it
    bool is_stopped;   // by a signal
    bool process_exited;

    struct interrupts *interrupts;
    struct target *target;
    struct rounds *rounds;
    const struct conditions *conditions;
    bool is_due;
    struct error *failure;
};

// Finds the process.
struct error *series_console_init(struct series_console *console, const struct target_spec *spec);
void series_console_deinit(struct series_console *console);

// Waits until the next of the series is due. `*out_is_due` is false if none will be. The first call's options hold.
struct error *series_console_wait(struct series_console *console, const struct rounds_options *options,
                                  int64_t timeout_ns, bool *out_is_due);
