#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_session.h"

static struct error *run(void *args, struct invocation *call)
{
    TRY(hub_delete_member(args, "/profiles", call->operands.items[0]));
    console_line("Deleted profile %s", call->operands.items[0]);
    return NULL;
}

const struct command hub_delete_command = {
    .name = "delete",
    .summary = "delete a stored recording",
    .operands = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){HUB_GROUPS(0), {0}},
    .args_size = sizeof(struct hub_args),
    .run = run,
};
