// Finds new runtimes, cheaply enough to look every second: it examines a process only while that is new to it, and
// all of them now and then.
#pragma once
#include "base/map.h"
#include "base/messenger.h"
#include "target/survey.h"

struct scout_listener {
    void *context;
    bool (*knows)(void *context, pid_t pid);
    // May take over the parts of `candidate`. One outside our pid namespace comes again and again.
    void (*found)(void *context, struct candidate *candidate);
    struct messenger messenger; // hears once of each runtime that cannot be reached
};

// The caller fills in the listener, and zeroes the rest.
struct scout {
    struct scout_listener listener;
    struct map first_seen; // pid -> when
    int64_t swept_ns;
    int64_t folder_changed_ns; // the time that our TMPDIR had
};

void scout_deinit(struct scout *scout);
void scout_look(struct scout *scout);
