// What the doctor records in a visit, and for how long: first cheap events, and then more where their signs point.
//
// The recordings follow each other, and each has the cheap events, so that together they read as one.
#pragma once
#include "capture/plan.h"

#define DOCTOR_DURATION_NS INT64_C(15000000000)
#define DOCTOR_SHORTEST_NS INT64_C(2000000000)

struct doctor_take {
    const char *file;     // its name, without a folder
    const char *activity; // for the user: "sampling allocations"
    const char *profiles;
    struct provider needs[4];
    size_t need_count;
    int64_t duration_ns;
};

enum { DOCTOR_MOST_FOLLOW_UPS = 2 };

// The first recording. It lasts for as much of the visit as the follow-ups leave.
struct doctor_take doctor_plan_watch(int64_t visit_ns);

// When to read the signs in it.
int64_t doctor_plan_look_ns(int64_t visit_ns);

// Of the kernel's samples, in all of the visit's recordings.
uint32_t doctor_plan_frequency_hz(int64_t visit_ns);

// `wanted` is of enum follow_up, and `runtime` the version of .NET or NULL. Returns how many there are.
size_t doctor_plan_follow_ups(unsigned wanted, int64_t visit_ns, const char *runtime,
                              struct doctor_take out[DOCTOR_MOST_FOLLOW_UPS]);
