#include "cli/commands.h"
#include "cli/hub_session.h"

static struct error *run(void *args, struct invocation *call)
{
    return hub_delete_member(args, call, "/schedules", "Removed the schedule");
}

const struct command schedule_remove_command = {
    .name = "remove",
    .summary = "remove a schedule, and keep its profiles",
    .operands = "NAME",
    HUB_DELETES_MEMBER,
    .run = run,
};
