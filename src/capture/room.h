// How much memory a process may still take: under its cgroup's limit, or else the machine's, whichever is tighter.
#pragma once
#include "target/cgroup.h"

struct room {
    uint64_t limit, free; // in bytes; 0 if unknown
    bool is_cgroups;
};
struct room room_measure(const struct cgroup *cgroup);

// How much must be free, as a share of the limit.
enum margin {
    MARGIN_TO_BEGIN = 10, // a full collection needs room too, however little the walk does
    MARGIN_TO_KEEP = 5,
    MARGIN_TO_GO_ON = 2,
};
uint64_t room_margin(uint64_t limit, enum margin percent);
