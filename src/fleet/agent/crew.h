// The recordings that are under way or wait for their turn.
//
// Only so many run at once, and one for each process. "Profile now" has the same limits by itself, so that it waits
// for no schedule.
#pragma once
#include "fleet/agent/census.h"
#include "fleet/agent/courier.h"

struct crew_options {
    unsigned parallel;
    struct courier *courier; // borrowed
    struct messenger messenger;
    void (*failed)(void *context, const struct assignment *assignment, struct error *err); // takes over `err`
    void *context;
};

struct crew;
struct crew *crew_create(struct loop *loop, const struct crew_options *options);
void crew_destroy(struct crew *crew);

// Does nothing if the same schedule waits for that process already.
struct error *crew_add(struct crew *crew, const struct assignment *assignment, const struct resident *resident);

// Gives up the recordings whose assignment is no longer wanted.
void crew_cancel(struct crew *crew, bool (*is_wanted)(void *context, const struct assignment *assignment),
                 void *context);

// Drops those that wait, and has the others end early.
void crew_stop(struct crew *crew);

bool crew_is_idle(const struct crew *crew);
