// What a dump will cost, estimated from the process's mappings before anything is asked of it.
#pragma once
#include "capture/room.h"
#include "target/ipc.h"

struct dump_cost {
    uint64_t bytes[DUMP_FULL + 1]; // of the file, by type; all 0 if the process cannot be seen
    struct room memory;            // the process's
};

struct dump_cost dump_cost_estimate(const struct process *process);

// A file system that has to hold the dump.
struct dump_disk {
    const char *name; // for a message
    uint64_t free_bytes;
    bool is_memory; // a tmpfs, whose files count against the memory limit of whoever wrote them
    dev_t device;
};

// `fd` is any file or folder on it.
struct dump_disk dump_disk_measure(int fd, const char *name);

// NULL if the runtime can write such a dump to `first`, and we a copy to `second`, which may be NULL.
struct error *dump_cost_check(const struct dump_cost *cost, enum dump_type type, const struct dump_disk *first,
                              const struct dump_disk *second);
