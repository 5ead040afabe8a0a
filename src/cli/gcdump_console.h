// Takes heap snapshots for a user at a console: one step after another, with progress, and with signals that stop it.
#pragma once
#include "capture/triggers/rounds.h"
#include "cli/interrupts.h"
#include "jobs/heap_snapshot.h"

// Starts zeroed.
struct gcdump_console {
    struct runtime *runtime;
    bool is_stopped; // by a signal

    struct loop *loop;
    struct interrupts *interrupts;
    struct target *target;
    struct rounds *rounds;
    const struct conditions *conditions;
    bool is_due, process_exited;
    struct heap_graph *graph;
    struct error *failure;
};

// Finds the process.
struct error *gcdump_console_init(struct gcdump_console *console, const struct target_spec *spec);
void gcdump_console_deinit(struct gcdump_console *console);

struct error *gcdump_console_take(struct gcdump_console *console, const struct heap_snapshot_options *options,
                                  struct heap_graph **out);

// Waits until the next snapshot of a series is due. `*out_is_due` is false if none will be. The first call's options
// hold.
struct error *gcdump_console_wait(struct gcdump_console *console, const struct rounds_options *options,
                                  int64_t timeout_ns, bool *out_is_due);

// For --verbose.
void gcdump_console_describe(const struct heap_graph *graph);

// Tells that a snapshot is in `path`, and what is wrong with it. Returns the exit code for that.
int gcdump_console_conclude(const struct heap_graph *graph, const char *path);
