// The options by which a command waits for a condition, or for the clock, and repeats.
#pragma once
#include "capture/triggers/rounds.h"
#include "cli/command.h"

struct trigger_args {
    struct text_list start_when;
    struct rounds_options rounds;
};

#define TRIGGER_ARGS_DEFAULTS         \
    {                                 \
        .rounds.repeat = ROUNDS_UNSET \
    }

extern const struct option_spec trigger_options[];

// For a command's `details`.
#define TRIGGER_HELP                                                                                            \
    "A CONDITION is one such as 'cpu-usage>80 for 10s' (any counter, < too), 'memory>80%', 'gc-pause>100ms',\n" \
    "'request>2s' or 'exception=TimeoutException'. Of several, any one fires.\n"

// `option` is the one that gave `texts`, for an error.
struct error *trigger_parse_conditions(struct text_list texts, const char *option, struct conditions *out);

// For a rounds_listener.
void trigger_tell_waiting(const struct conditions *conditions, const struct process *process, int64_t delay_ns);
void trigger_tell_fired(const struct condition *condition, const char *evidence);
