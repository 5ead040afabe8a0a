// The limits and accounts of a process's control group, of version 1 or 2. What cannot be read is 0.
#pragma once
#include "target/process.h"

struct cgroup {
    uint64_t memory_limit; // in bytes: the tightest on the way to the root
    double cpu_quota;      // in cores, likewise
    int memory, cpu;       // the folders of the groups that set these limits, or else of its own
    int unified;           // its folder in version 2, which tells of pressure
};

void cgroup_init(struct cgroup *cgroup, const struct process *process);
void cgroup_deinit(struct cgroup *cgroup);

// Times and counts are totals.
struct cgroup_usage {
    uint64_t memory_bytes; // with the page cache
    uint64_t periods, throttled_periods, throttled_ns;
    uint64_t cpu_pressure_ns, memory_pressure_ns, io_pressure_ns; // for which some task had to wait
};
struct cgroup_usage cgroup_usage(const struct cgroup *cgroup);

// How much more the group can take before the kernel kills. Only for a group with a memory limit.
uint64_t cgroup_memory_headroom(const struct cgroup *cgroup);
