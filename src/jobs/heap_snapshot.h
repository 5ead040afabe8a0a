// The whole task of taking one heap snapshot: weighs it, walks the heap, watches the time and the memory, and tries
// again with a larger buffer if events were lost. It runs on its caller's loop.
#pragma once
#include "capture/heap_capture.h"
#include "target/target.h"

struct heap_snapshot_options {
    int64_t timeout_ns; // for each attempt; 0 for half a minute more than the heap's size suggests
    int64_t buffer_mb;  // for the first attempt; 0 to go by the heap's size
    bool force;         // although the target's memory is short
    bool never_retries;
    bool has_told_cost; // for an earlier snapshot of the same visit
    bool is_awaited;    // by a condition, and nobody is there to ask again: if the estimate is too high, it is tried
                        // within what fits
};

// Each comes from the loop.
struct heap_snapshot_listener {
    void *context;
    void (*progress)(void *context, uint32_t objects); // or NULL
    // The last call, which may destroy the job. Takes over `err`, or else `graph`, which may be incomplete. `pauses`
    // are of all attempts.
    void (*done)(void *context, struct error *err, struct heap_graph *graph, struct heap_pauses pauses);
    struct messenger messenger;
};

struct heap_snapshot;

// Declines, with an error, a snapshot that endangers the target. `runtime` outlives the job.
struct error *heap_snapshot_create(struct loop *loop, struct runtime *runtime,
                                   const struct heap_snapshot_options *options,
                                   const struct heap_snapshot_listener *listener, struct heap_snapshot **out);
void heap_snapshot_destroy(struct heap_snapshot *snapshot);
DEFINE_AUTO(heap_snapshot)

// So far, for whoever gives the job up.
struct heap_pauses heap_snapshot_pauses(const struct heap_snapshot *snapshot);
