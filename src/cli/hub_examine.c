// What a hub's worker runs on an upload. It is no part of the interface, and so has no summary.
#include "base/output.h"
#include "cli/commands.h"
#include "fleet/hub/examine.h"

struct examine_args {
    const char *sha256, *output;
};

static const struct option_spec options[] = {
    {"sha256", 0, OPTION_TEXT, offsetof(struct examine_args, sha256)},
    {"output", 0, OPTION_TEXT, offsetof(struct examine_args, output)},
    {0},
};

static struct error *run(void *arguments, struct invocation *call)
{
    const struct examine_args *args = arguments;
    AUTO(output) struct output *output = NULL;
    TRY(output_open(args->output, &output));
    TRY(examine_upload(call->operands.items[0], args->sha256, &output->buffer));
    struct error *err = output_commit(output);
    if (err)
        err->kind = ERROR_UNREACHABLE; // a full disk is not the upload's fault
    return err;
}

const struct command hub_examine_command = {
    .name = "examine",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){{"Options", options}, {0}},
    .args_size = sizeof(struct examine_args),
    .run = run,
};
