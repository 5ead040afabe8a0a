// What `counters monitor` and `counters collect` share: their options, and a run from the first reading to the last.
#pragma once
#include "capture/counters/counter_watch.h"
#include "cli/target_options.h"

struct counters_args {
    struct target_args target;
    struct text_list counters;
    struct counter_settings settings;
    int64_t duration_ns;
    bool resume;
};

#define COUNTERS_ARGS_DEFAULTS                                                                \
    {                                                                                         \
        .target = TARGET_ARGS_DEFAULTS, .settings = COUNTER_SETTINGS_DEFAULTS, .resume = true \
    }

extern const struct option_spec counters_options[];

// clang-format off
#define COUNTERS_GROUPS(offset) \
    {"Process", target_options, (offset) + offsetof(struct counters_args, target)}, \
    {"A launched command", target_launch_options, (offset) + offsetof(struct counters_args, target)}, \
    {"Counters", counters_options, offset}
// clang-format on

struct counters_run;

// Where the readings go. An error ends the run.
struct counters_consumer {
    void *context;
    void (*started)(void *context, struct counters_run *run, const struct process *process);
    void (*reading)(void *context, const struct reading *reading);
    struct error *(*flush)(void *context); // after the start, and after each batch of readings
    struct messenger messenger;
    bool takes_stdin, takes_stdout; // so a launched command cannot have them
    bool stops_at_enter;
};

// Runs the loop until the watch has ended. Sets the invocation's exit code to a launched command's.
struct error *counters_run(struct loop *loop, const struct counters_args *args, struct invocation *call,
                           const struct counters_consumer *consumer);

void counters_run_stop(struct counters_run *run);
