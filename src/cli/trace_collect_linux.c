#include "cli/commands.h"
#include "cli/target_options.h"

struct collect_linux_args {
    struct target_args target;
    const char *refused_text;
    bool refused_flag;
};

#define REFUSED(name, letter)                                                                 \
    {                                                                                         \
        name, letter, OPTION_TEXT, offsetof(struct collect_linux_args, refused_text), "VALUE" \
    }

// Known by name, so that a script gets the reason and not a complaint about its syntax.
static const struct option_spec options[] = {
    REFUSED("output", 'o'),
    REFUSED("duration", 0),
    REFUSED("profile", 0),
    REFUSED("providers", 0),
    REFUSED("clrevents", 0),
    REFUSED("clreventlevel", 0),
    REFUSED("perf-events", 0),
    {"probe", 0, OPTION_FLAG, offsetof(struct collect_linux_args, refused_flag)},
    {0},
};

static struct error *run(void *arguments, struct invocation *call)
{
    const struct target_spec *spec = &((const struct collect_linux_args *)arguments)->target.spec;
    const char *what = spec->pid || spec->name ? "with the kernel's samples" : "of the whole machine";
    return error_hint(
        error_create(ERROR_UNSUPPORTED, "`%s` is not supported: clrlens makes no recording %s", call->name, what),
        "record one process: clrlens trace collect -p PID");
}

const struct command trace_collect_linux_command = {
    .name = "collect-linux",
    .summary = "not supported: use collect",
    .groups = (const struct option_group[]){{NULL, target_options}, {NULL, options}, {0}},
    .args_size = sizeof(struct collect_linux_args),
    .run = run,
};
