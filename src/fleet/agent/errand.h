// An errand is one recording of one process, from a worker into the spool: as a trace for the hub, and as pprof for
// Pyroscope.
//
// The worker writes to a pipe. So it ends with the agent however that dies, and leaves no file of its own.
#pragma once
#include "fleet/agent/courier.h"

// What is pointed to is borrowed for the errand's life.
struct errand_options {
    const struct assignment *assignment;
    pid_t pid;
    const struct fields *labels;
    int64_t burst_gap_ns;
    struct courier *courier;
    struct messenger messenger;

    // Called once, from the loop. Takes over `err`; what was gathered before it is kept. It may destroy the errand.
    void (*done)(void *context, struct error *err);
    void *context;
};

struct errand;
struct error *errand_start(struct loop *loop, const struct errand_options *options, struct errand **out);
void errand_destroy(struct errand *errand);

// Ends it early, and keeps it.
void errand_stop(struct errand *errand);

// Ends it, and keeps nothing.
void errand_cancel(struct errand *errand);
