// How long collections pause a process, for whoever watches it live and needs no more than that. A zeroed one is ready.
#pragma once
#include "model/event.h"

struct pauses {
    int64_t suspended_ns; // since when a collection has the process paused, or 0
    uint64_t sampler_thread;
};

bool pauses_want(const struct event_type *type);

// Takes events in time order. Returns the length of the pause that this one ends, or 0.
int64_t pauses_take(struct pauses *pauses, const struct event *event);
