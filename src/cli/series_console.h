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

struct series_plan {
    const struct rounds_options *rounds;
    int64_t timeout_ns;
    const char *noun; // "snapshot"
    struct error *(*take)(void *context);
    void *context;
};

// Takes each when it is due. One that fails is told and passed over, unless the next would fare no better.
struct error *series_console_run(struct series_console *console, const struct series_plan *series);

// A name that is not taken: `before`, the time, `after`, any number that it needs, and `extension`. The caller frees
// it.
char *series_timed_name(const char *before, const char *after, const char *extension);
