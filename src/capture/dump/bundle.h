// Saves the files that it takes to read a process's dump on another machine, in a folder laid out like its root: the
// programs, libraries and assemblies that it has mapped, their symbols, the links by which a loader finds them, and the
// runtime's data access library. Data files are left out, even if they are mapped.
#pragma once
#include "base/messenger.h"
#include "target/process.h"

struct bundle_summary {
    unsigned files;
    uint64_t bytes;
};

// NULL if the process's files can be seen from here, and `folder` is free or an earlier bundle.
struct error *bundle_check(const struct process *process, const char *folder);

// The folder appears whole or not at all. A file that cannot be read is a warning.
struct error *bundle_save(const struct process *process, const char *folder, const struct messenger *messenger,
                          struct bundle_summary *out);
