// The doctor's visit through a monitor. The recordings are those of jobs/doctor_plan.h, and are examined here, so the
// monitor may be Microsoft's.
#pragma once
#include "cli/remote.h"
#include "jobs/doctor_visit.h"

struct remote_visit {
    struct remote remote; // attached by the caller
    struct text_list files;
    struct arena arena;
};

// After an error, `files` has what was gathered before it.
struct error *remote_visit_make(struct remote_visit *visit, const struct doctor_visit_options *options);
void remote_visit_deinit(struct remote_visit *visit);
