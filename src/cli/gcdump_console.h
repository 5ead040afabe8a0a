// Takes a heap snapshot for a user at a console, and tells how it went.
#pragma once
#include "cli/series_console.h"
#include "jobs/heap_snapshot.h"

struct error *gcdump_console_take(struct series_console *console, const struct heap_snapshot_options *options,
                                  struct heap_graph **out);

// For --verbose.
void gcdump_console_describe(const struct heap_graph *graph);

// Tells that a snapshot is in `path`, and what is wrong with it. Returns the exit code for that.
int gcdump_console_conclude(const struct heap_graph *graph, const char *path);
