#include "cli/commands.h"
#include "cli/hub_session.h"

static struct error *run(void *args, struct invocation *call)
{
    return hub_delete_member(args, call, "/profiles", "Deleted profile");
}

const struct command hub_delete_command = {
    .name = "delete",
    .summary = "delete a stored recording",
    .operands = "ID",
    HUB_DELETES_MEMBER,
    .run = run,
};
