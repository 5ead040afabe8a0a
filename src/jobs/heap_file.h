// Heap snapshots as files.
#pragma once
#include "base/input.h"
#include "base/output.h"
#include "inspect/clr.h"
#include "model/heap_graph.h"

// From a .gcdump, a dump, or from a trace that holds a heap walk. `dump` says where a dump's runtime is.
struct error *heap_file_read(struct input *input, const struct clr_options *dump, struct heap_graph **out);
struct error *heap_file_load(const char *path, const struct clr_options *dump, struct heap_graph **out);

// Fails if `dump` names a runtime although `name` is no dump.
struct error *heap_file_refuse_dump_options(const struct clr_options *dump, const char *name);

// Opens a file or a stream for a .gcdump, unless it is a terminal.
struct error *heap_file_create(const char *path, struct output **out);

// Writes and commits.
struct error *heap_file_write(const struct heap_graph *graph, struct output *output);

// `path` with .gcdump behind it, as in Microsoft's tool, unless it has that already or is a stream. The caller frees
// it.
char *heap_file_name(const char *path);
