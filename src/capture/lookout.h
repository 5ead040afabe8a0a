// Watches events as they arrive, for the two things that end a session early: a storm of exceptions, and the event at
// which the user wants to stop.
#pragma once
#include "base/messenger.h"
#include "capture/event_match.h"

enum { LOOKOUT_STORM_THROWS = 5000 }; // in a second; recording them then takes 2% of a core

enum sighting { SIGHTED_NOTHING, SIGHTED_STORM, SIGHTED_STOPPING_EVENT };

// The caller fills in the first three, and zeroes the rest.
struct lookout {
    struct event_match *stopping_event;
    bool for_storms;
    const struct messenger *messenger;

    bool in_storm, warned_of_field;
    int64_t window_ns;
    unsigned throws; // since `window_ns`
};

bool lookout_cares(const struct lookout *lookout, const struct event_type *type);

// A storm is sighted only once.
enum sighting lookout_observe(struct lookout *lookout, const struct event *event);
