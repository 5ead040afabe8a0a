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

// Calls memory_use_read no more often than keeps its cost to half a percent of a core. A zeroed one is ready.
struct memory_meter {
    struct memory_use latest;
    int64_t due_ns;
};

// Returns whether `latest` is new.
bool memory_meter_poll(struct memory_meter *meter, const struct process *process, const struct cgroup *cgroup);
