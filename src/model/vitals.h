// The figures by which `top` tells how a process is doing, with a value for each second.
#pragma once
#include "model/history.h"
#include "model/memory_use.h"

// A rate is for each second.
enum vital {
    VITAL_CPU,       // in cores
    VITAL_THROTTLED, // percent of the quota's periods
    VITAL_MEMORY,    // as in memory_load
    VITAL_HEAP,
    VITAL_ALLOCATION,
    VITAL_GC_PAUSED, // percent of the time
    VITAL_LONGEST_PAUSE_NS,
    VITAL_POOL_THREADS,
    VITAL_POOL_QUEUE,
    VITAL_POOL_ITEMS,
    VITAL_CONTENTION,
    VITAL_EXCEPTIONS,
    VITAL_REQUESTS,
    VITAL_ACTIVE_REQUESTS,
    VITALS,
};

struct vitals {
    struct history of[VITALS];
    struct history memory[MEMORY_PARTS];
    double cores; // that the process may use
    uint64_t memory_limit_bytes, gc_committed_bytes;
    bool has_quota, has_memory_limit; // otherwise those are the machine's
};
