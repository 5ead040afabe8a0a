// The work behind `top`: keeps the last minute of a process in a ring, takes its vitals, and tells what is hot. It runs
// on its caller's loop.
//
// What is hot is read back from the ring through the `cpu` view, so it is what a report of the saved trace would say.
#pragma once
#include "analysis/stack_filter.h"
#include "capture/plan.h"
#include "model/vitals.h"
#include "target/target.h"

#define TOP_KEPT_NS INT64_C(60000000000)

struct top_options {
    struct target_spec target;
    enum sampler_choice sampler;
    int64_t frequency_hz; // or 0
    int64_t window_ns;    // over which CPU time is summed
};

// Each comes from the loop, and none may destroy the job.
struct top_listener {
    void *context;
    void (*started)(void *context, const struct process *process);
    void (*beat)(void *context);                    // the vitals have a new second
    void (*done)(void *context, struct error *err); // takes over `err`
    struct messenger messenger;
};

struct top;
struct error *top_create(struct loop *loop, const struct top_options *options, const struct top_listener *listener,
                         struct top **out);

// Removes the ring.
void top_destroy(struct top *top);

void top_stop(struct top *top);
void top_abort(struct top *top);

// Once it has started.
const struct vitals *top_vitals(const struct top *top);

// The `cpu` view of the last window, by method or by thread. NULL while there is none. Valid until the next call.
const struct report *top_hottest(struct top *top, enum grouping grouping);

// Writes the last minute to a new file in the working folder. The caller frees the name.
struct error *top_save(struct top *top, char **out_path);
