// The doctor's visit to a live process: makes the recordings that jobs/doctor_plan.h describes, for jobs/doctor.h to
// examine. It runs on its caller's loop, which it blocks for as long as it takes to read the first of them.
#pragma once
#include "capture/plan.h"
#include "jobs/doctor.h"
#include "target/target.h"

// Text is borrowed for the visit's life.
struct doctor_visit_options {
    struct target_spec target;
    const char *folder; // which exists
    int64_t duration_ns;
    enum sampler_choice sampler;
    bool is_deep; // it may pause the process: for a heap snapshot before and after, and for a look at its locks
};

// Each comes from the loop, and none may destroy the visit.
struct doctor_visit_listener {
    void *context;
    void (*started)(void *context, const struct process *process);
    void (*step)(void *context, const char *activity); // "watching"
    void (*done)(void *context, struct error *err);    // takes over `err`. There may be files all the same
    struct messenger messenger;
};

struct doctor_visit;
struct error *doctor_visit_create(struct loop *loop, const struct doctor_visit_options *options,
                                  const struct doctor_visit_listener *listener, struct doctor_visit **out);
void doctor_visit_destroy(struct doctor_visit *visit);
DEFINE_AUTO(doctor_visit)

// As capture_stop and capture_abort. Nothing further is begun.
void doctor_visit_stop(struct doctor_visit *visit);
void doctor_visit_abort(struct doctor_visit *visit);

// Once it is done: what there is to examine, which the visit owns.
struct doctor_request doctor_visit_results(const struct doctor_visit *visit);

// Adds what a reader of the findings should know of the visit: that it was cut short, and what it had to leave out.
void doctor_visit_warn(const struct doctor_visit *visit, struct report *report);

// Whether a launched command ended by itself, and how.
bool doctor_visit_exit_code(const struct doctor_visit *visit, int *out);
