// Where the memory of a process and of its container goes, at one moment.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// No byte is in two parts. The process's come to its resident size.
enum memory_part {
    MEMORY_GC_HEAP,
    MEMORY_CODE,
    MEMORY_STACKS,
    MEMORY_NATIVE,
    MEMORY_MAPPED_FILES,
    MEMORY_TMPFS, // from here on they are the cgroup's
    MEMORY_PAGE_CACHE,
    MEMORY_KERNEL,
    MEMORY_OTHER_PROCESSES,
    MEMORY_PARTS,
};

struct memory_part_name {
    const char *key, *field; // in reports, and in OWN_MEMORY
    const char *title, *meaning;
};
extern const struct memory_part_name memory_part_names[MEMORY_PARTS];

struct memory_use {
    uint64_t parts[MEMORY_PARTS];
    uint64_t gc_committed_bytes; // resident or not, with the GC's own tables
    uint64_t swapped_bytes;
    uint64_t group_bytes; // what the cgroup is charged; 0 without one, and then its parts are not known
};

uint64_t memory_use_resident(const struct memory_use *use);
