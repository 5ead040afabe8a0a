// The memory in a core file. What that leaves out is taken from the files that the process had mapped.
#pragma once
#include "inspect/space.h"

// Maps the input if it is a plain file, and otherwise unpacks it into a temporary file.
struct error *dump_space_open(struct input *input, struct space **out);

// Says where mapped files are to be looked for; until then there are none. Those of the folder `runtime_folder` may
// also be in `our_folder`. `root` is as for root_open_file. All are borrowed, and the last two may be NULL.
//
// Only libraries and assemblies are opened, and only if they begin as they did in the process.
void dump_space_use_files(struct space *space, int root, const char *runtime_folder, const char *our_folder);

// How many of the bytes from `start` to `end` the dump itself lacks.
uint64_t dump_space_missing(const struct space *space, uint64_t start, uint64_t end);

// How many files were needed so far and not found, and the first of them.
size_t dump_space_missed_files(const struct space *space, const char **out_first);
