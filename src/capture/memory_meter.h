// Tells where a process's memory goes from what the kernel says of it. The process is neither asked nor paused.
#pragma once
#include "model/memory_use.h"
#include "target/cgroup.h"

// What counts towards being killed for want of memory. With a limit, that is all of the cgroup's but for page cache
// that is not in use, as Kubernetes counts it. Without one, it is the resident size against the machine's memory.
// Cheap.
struct memory_load {
    uint64_t used_bytes, limit_bytes;
};
struct memory_load memory_load_read(const struct process *process, const struct cgroup *cgroup);

// Costs us about 10 ms for each resident gigabyte. False if the process's mappings may not be read.
bool memory_use_read(const struct process *process, const struct cgroup *cgroup, struct memory_use *out);

// Rations memory_use_read, which also delays the process's own calls of mmap. It gets 0.05% of a core, or 0.5% while
// the memory load moves by over a sixteenth between readings. A zeroed one is ready.
struct memory_meter {
    struct memory_use latest;
    uint64_t load_bytes; // at that reading
    int64_t read_ns, cost_ns;
};

bool memory_meter_is_due(const struct memory_meter *meter, int64_t now_ns, uint64_t load_bytes);

// Returns whether there has been a reading, now or earlier.
bool memory_meter_poll(struct memory_meter *meter, const struct process *process, const struct cgroup *cgroup);
