// Finds out what the kernel lets us sample of a process, and if nothing, which setting would change that.
#pragma once
#include <linux/perf_event.h>

#include "base/error.h"
#include "target/process.h"

// perf_event_open(2). Returns a descriptor, or -1 with errno set.
int perf_access_open(const struct perf_event_attr *attributes, pid_t thread, int cpu);

// Takes out of `attributes` what is forbidden or unknown here, and not needed: time in the kernel, and
// `inherit_thread`. The error's hint is the one setting that would allow sampling.
struct error *perf_access_negotiate(const struct process *process, struct perf_event_attr *attributes);
