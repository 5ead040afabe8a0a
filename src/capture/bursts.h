// Turns the runtime's sampler on for a moment at a time, at random offsets, which no periodic work can dodge.
//
// Each burst starts two threads in the target, and while another session takes their events, the runtime never frees
// some 1.4 KB of them. So bursts are rationed: five a second at first, and after some minutes about two a minute.
#pragma once
#include "capture/feed.h"

// Both come from the loop.
struct burst_listener {
    void *context;
    void (*sample)(void *context, const struct event *event); // in the recorder's time
    void (*ended)(void *context);                             // each burst, well or not
};

struct bursts;

// The first burst comes at once. Only after the recorder has begun.
struct bursts *bursts_create(struct feed_site *site, const struct burst_listener *listener);
void bursts_destroy(struct bursts *bursts);

// Returns whether a burst has yet to end.
bool bursts_stop(struct bursts *bursts);

// How long to wait on average before the next burst, once `done` of them have been taken in `elapsed_ns`.
int64_t bursts_interval_ns(uint64_t done, int64_t elapsed_ns);

// The same ration across all the recordings of one process. A zeroed budget is full.
struct burst_budget {
    int64_t repaid_ns; // when it will be full again
};

// Charges a recording that begins now, and returns the gap between bursts that it can afford.
int64_t burst_budget_spend(struct burst_budget *budget, int64_t now_ns, int64_t duration_ns);
