// The options by which every live command names its process.
#pragma once
#include "base/units.h"
#include "cli/command.h"
#include "target/target.h"

struct target_args {
    struct target_spec spec;
    const char *router;
};

#define TARGET_ARGS_DEFAULTS                  \
    {                                         \
        .spec.timeout_ns = 15 * NS_PER_SECOND \
    }

extern const struct option_spec target_options[];

// The same without --timeout, for a command that has one of its own.
extern const struct option_spec target_choice_options[];

// For a command that takes `-- COMMAND`, into the same struct.
extern const struct option_spec target_launch_options[];

// Refuses what is not supported, and adds the command to launch.
struct error *target_args_resolve(const struct target_args *args, const struct invocation *call,
                                  struct target_spec *out);

// For a command that takes a bare pid or name.
struct error *target_take_operand(const char *word, struct target_spec *spec);
