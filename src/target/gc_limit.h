// The limit that a runtime's GC has for its heap, worked out as the runtime does it, without asking the process.
#pragma once
#include "target/cgroup.h"

// From its environment, its runtimeconfig.json, or its cgroup's limit. 0 for none. A change that the app has made while
// it runs is not seen.
uint64_t gc_limit_find(const struct process *process, const struct cgroup *cgroup);
