// Why a process or its container uses more than its heap: for a running process, and as the view `memory` of a
// recording.
#pragma once
#include "analysis/series.h"
#include "model/memory_use.h"
#include "model/report.h"

// What is not known, or has no limit, is 0.
struct memory_facts {
    struct memory_use use;
    uint64_t gc_used_bytes;
    uint64_t limit_bytes, gc_limit_bytes;
    const struct series *courses; // of each part; or NULL
};

struct report *memory_report(const struct memory_facts *facts);
