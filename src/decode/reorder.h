// Puts events in time order, within bounded memory. A zeroed buffer with `deliver` set is ready.
//
// A stream says when nothing older can come (a sorted event, a sequence point), and events wait until then. If too many
// wait, the oldest go on regardless.
#pragma once
#include "base/array.h"
#include "model/event.h"

struct reorder {
    void (*deliver)(void *context, const struct event *event);
    void *context;
    ARRAY(struct held_event *) heap; // oldest on top
    size_t held_bytes;
    uint64_t arrivals;
    int64_t forced_ns; // the time of the latest event that went on regardless
    uint64_t late;     // events that came after that, and were older
};

void reorder_deinit(struct reorder *reorder);

// Copies `event` with its payload. Its stack is borrowed, so release every event at a sequence point.
void reorder_hold(struct reorder *reorder, const struct event *event);

// Delivers every event that is no later than `time_ns`. Events of the same time keep their order.
void reorder_release(struct reorder *reorder, int64_t time_ns);
