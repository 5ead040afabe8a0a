#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_session.h"

static struct error *run(void *args, struct invocation *call)
{
    TRY(hub_delete_member(args, "/agents", call->operands.items[0]));
    console_line("Revoked %s", call->operands.items[0]);
    return NULL;
}

const struct command agent_revoke_command = {
    .name = "revoke",
    .summary = "shut an agent out, or an enrolment token and all that it enrolled",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){HUB_GROUPS(0), {0}},
    .args_size = sizeof(struct hub_args),
    .run = run,
};
