#include "cli/commands.h"
#include "cli/hub_session.h"

static struct error *run(void *args, struct invocation *call)
{
    return hub_delete_member(args, call, "/agents", "Revoked");
}

const struct command agent_revoke_command = {
    .name = "revoke",
    .summary = "shut an agent out, or an enrolment token and all that it enrolled",
    .operands = "NAME",
    HUB_DELETES_MEMBER,
    .run = run,
};
