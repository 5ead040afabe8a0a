#include "cli/commands.h"

struct symbolicate_args {
    const char *refused_text;
    bool refused_flag;
};

// Known by name, so that a script gets the reason and not a complaint about its syntax.
static const struct option_spec options[] = {
    {"search-dir", 'd', OPTION_TEXT, offsetof(struct symbolicate_args, refused_text), "FOLDER"},
    {"output", 'o', OPTION_TEXT, offsetof(struct symbolicate_args, refused_text), "FILE"},
    {"stdout", 'c', OPTION_FLAG, offsetof(struct symbolicate_args, refused_flag)},
    {0},
};

static struct error *run(void *arguments, struct invocation *call)
{
    (void)arguments;
    return error_hint(error_create(ERROR_UNSUPPORTED, "`%s` is not supported", call->name),
                      "deploy the .pdb files beside the app, and its exceptions will have line numbers");
}

const struct command stack_symbolicate_command = {
    .name = "symbolicate",
    .summary = "not supported",
    .operands = "FILE",
    .max_operands = SIZE_MAX,
    .groups = (const struct option_group[]){{NULL, options}, {0}},
    .args_size = sizeof(struct symbolicate_args),
    .run = run,
};
