// The whole task of `stack report`: finds the process, takes its stacks, and names and merges them. It runs a loop of
// its own until it is done. A signal may end it anywhere, since the runtime closes a session whose reader has gone.
#pragma once
#include "model/thread_stacks.h"
#include "target/target.h"

struct stacks_options {
    int64_t sample_ns; // or 0
    bool measures_cpu; // which takes a moment longer
    bool raw_names;    // as in thread_census_group
    struct messenger messenger;
};

struct error *stacks_take(const struct target_spec *spec, const struct stacks_options *options,
                          struct thread_groups *out);
