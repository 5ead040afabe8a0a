// Keeps the schedules' time. They and their next runs are stored, so a restart needs no hub, and repeats nothing.
//
// A run comes a period after the last, give or take a tenth at random, so that a fleet drifts apart and keeps step
// with no periodic work. The first comes within a tenth of a period, and at most ten seconds.
#pragma once
#include "base/loop.h"
#include "base/messenger.h"
#include "fleet/agent/assignment.h"

struct timetable_listener {
    void *context;

    // Returns whether it found a process; if not, the next try comes within half a minute. It may change the target.
    bool (*due)(void *context, struct assignment *schedule);
    struct messenger messenger;
};

// Loads the file at `path`, if it was written for the same `hub`, which may be NULL.
struct timetable;
struct timetable *timetable_create(struct loop *loop, const char *path, const char *hub,
                                   const struct timetable_listener *listener);
void timetable_destroy(struct timetable *timetable);

// Beside the hub's.
void timetable_add_local(struct timetable *timetable, const struct assignment *schedule);

// Replaces the hub's schedules. One that it had before keeps its time.
void timetable_replace(struct timetable *timetable, const struct assignment *schedules, size_t count);

bool timetable_has(const struct timetable *timetable, const struct assignment *schedule);
