// Steps through a process's memory mappings, in the order of their addresses.
#pragma once
#include <stdio.h>

#include "target/process.h"

struct mapping {
    uint64_t start, end, file_offset;
    bool readable, writable, executable;
    const char *path; // or ""; lasts until the next step
};

struct mappings {
    FILE *file;
    char *line;
    size_t capacity;
    char page[4096]; // what the kernel prepares at a time; stdio would ask for a quarter
};

// False if they may not be read. Call mappings_deinit either way.
bool mappings_init(struct mappings *mappings, const struct process *process);
bool mappings_init_from(struct mappings *mappings, const struct process *process, const char *file); // for smaps
void mappings_deinit(struct mappings *mappings);

bool mappings_next(struct mappings *mappings, struct mapping *out);

// Changes `line`, and borrows from it.
struct mapping mapping_parse(char *line);

// A mapping's path without the kernel's " (deleted)". The caller frees it.
char *mapping_plain_path(const char *path);
