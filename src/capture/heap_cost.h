// What a heap snapshot will cost its target, estimated before anything is asked of it.
//
// All that is known by then is the process's anonymous memory, of which the heap is a part. So the figures are what a
// heap of that size costs if its objects are small, and err on the high side for one of large arrays.
#pragma once
#include "target/cgroup.h"

struct heap_cost {
    uint64_t resident_bytes; // 0 if the process cannot be seen, and then the rest is a guess
    int64_t pause_ns;
    uint64_t growth_bytes; // of the target: the events that wait for us in its buffer
    uint64_t own_bytes;    // of this process, if that counts against the same limit; else 0

    uint64_t limit_bytes; // the cgroup's, or else the machine's memory
    bool is_cgroups_limit;
    uint64_t free_bytes;  // under that limit
    uint64_t spare_bytes; // what the target's buffer may take of those, beside a reserve and `own_bytes`

    uint64_t most_objects; // that this process has room for; 0 unless heap_cost_fit had to lower `own_bytes`
};

struct heap_cost heap_cost_estimate(const struct process *process, const struct cgroup *cgroup);

// Lowers the estimate to the largest heap that fits, for a snapshot that is better tried than declined. Its caller
// holds it to that: by the buffer's size, and by `most_objects`.
void heap_cost_fit(struct heap_cost *cost);

// NULL if the growth fits into what is spare, and the process is not close to its limit already.
struct error *heap_cost_check(const struct heap_cost *cost);

// The buffer to ask for at first, and the largest that is safe. It takes memory only while events wait in it.
uint32_t heap_cost_first_buffer_mb(const struct heap_cost *cost);
uint32_t heap_cost_largest_buffer_mb(const struct heap_cost *cost);

// Whether so little is free now that a snapshot in progress had better give up.
bool heap_cost_is_critical(const struct cgroup *cgroup);
