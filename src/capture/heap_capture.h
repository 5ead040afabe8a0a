// One walk of a runtime's heap, from the request to the graph.
//
// A session that asks for a walk gets its answer, and its first byte, only when the walk is over, so that all the
// events must fit into the target's memory. Hence two sessions: one that listens, and is drained while another asks.
// A third is there before and after both, because older runtimes collect again as those end, and that is our doing too.
#pragma once
#include "model/heap_graph.h"
#include "target/target.h"

struct heap_pauses {
    int64_t total_ns;
    unsigned count;
    bool is_bound; // a walk was not heard to its end, so this is the most that it can have been so far
};

struct heap_capture_result {
    struct heap_graph *graph;
    struct heap_pauses pauses;
};

// The last call, from the loop. Takes over `err`, or else the result's graph. It may destroy the capture.
typedef void heap_capture_callback(void *context, struct error *err, struct heap_capture_result *result);

struct heap_capture;

struct heap_capture_limits {
    uint32_t buffer_mb;
    uint64_t most_objects; // 0 for any number
};

// There is no deadline: whoever waits destroys the capture when it is tired, on which the runtime ends the sessions.
struct error *heap_capture_create(struct loop *loop, const struct runtime *runtime, struct heap_capture_limits limits,
                                  heap_capture_callback *ended, void *context, struct heap_capture **out);
void heap_capture_destroy(struct heap_capture *capture);

// An error if too many objects have come. The capture never makes a graph of those, but does not stop by itself.
struct error *heap_capture_check(const struct heap_capture *capture);

// How many objects have come so far.
uint32_t heap_capture_progress(const struct heap_capture *capture);

// Of a capture that is given up.
struct heap_pauses heap_capture_pauses(const struct heap_capture *capture);
