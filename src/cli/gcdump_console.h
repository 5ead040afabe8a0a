// Takes heap snapshots for a user at a console: one step after another, with progress, and with signals that stop it.
#pragma once
#include "cli/interrupts.h"
#include "jobs/heap_snapshot.h"

// Starts zeroed.
struct gcdump_console {
    struct runtime *runtime;
    bool is_stopped; // by a signal

    struct loop *loop;
    struct interrupts *interrupts;
    struct target *target;
    struct heap_graph *graph;
    struct error *failure;
};

// Finds the process.
struct error *gcdump_console_init(struct gcdump_console *console, const struct target_spec *spec);
void gcdump_console_deinit(struct gcdump_console *console);

struct error *gcdump_console_take(struct gcdump_console *console, const struct heap_snapshot_options *options,
                                  struct heap_graph **out);

// Until that time on the monotonic clock, or a signal.
void gcdump_console_wait(struct gcdump_console *console, int64_t until_ns);

// For --verbose.
void gcdump_console_describe(const struct heap_graph *graph);

// Tells that a snapshot is in `path`, and what is wrong with it. Returns the exit code for that.
int gcdump_console_conclude(const struct heap_graph *graph, const char *path);
