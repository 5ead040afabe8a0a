// Samples from a file that holds only stacks and weights, such as a speedscope file. A zeroed import is empty and
// ready.
#pragma once
#include "base/spool.h"
#include "model/profile.h"

struct imported_sample {
    uint32_t stack, thread; // a thread is an index in `threads`
    double start, weight;   // in the thread's own unit
};

struct imported_thread {
    uint64_t id;
    uint32_t name; // in `names`
    double scale;  // from its own unit to the import's; 0 leaves the thread out
};

struct import {
    enum unit unit; // UNIT_MS, UNIT_BYTES or UNIT_COUNT
    const char *format;
    uint32_t exporter; // in `names`
    bool is_timed;     // a sample's start is a time
    struct interner names;
    ARRAY(uint32_t) frames;    // each frame's name, as the file spells it
    struct stack_table stacks; // of indexes in `frames`
    ARRAY(struct imported_thread) threads;
    struct spool samples; // of struct imported_sample, in lane 0
    char *shortfall;      // why the file was read only in part, or NULL
};

void import_deinit(struct import *import);

// `reader` is on the import's `samples`.
bool import_next(struct spool_reader *reader, struct imported_sample *out);
