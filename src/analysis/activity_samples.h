// Stands before a stack view: gives each sample the name of the request that it worked for, and drops those that
// --activity or --trace-id do not ask for.
#pragma once
#include "analysis/view.h"

struct activity_samples;

// NULL if no option asks for activities. Samples go on to `next` in the order in which they came.
struct activity_samples *activity_samples_create(struct trace *trace, const struct view_options *options,
                                                 struct sample_sink next);

// Before the trace is destroyed.
void activity_samples_destroy(struct activity_samples *samples);

void activity_samples_add(struct activity_samples *samples, const struct sample *sample);

// After the trace has finished: passes on the samples that still wait, and warns if the options could do nothing.
void activity_samples_finish(struct activity_samples *samples, struct report *notes);
