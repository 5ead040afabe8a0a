#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_session.h"

static struct error *run(void *args, struct invocation *call)
{
    TRY(hub_delete_member(args, "/schedules", call->operands.items[0]));
    console_line("Removed the schedule %s", call->operands.items[0]);
    return NULL;
}

const struct command schedule_remove_command = {
    .name = "remove",
    .summary = "remove a schedule, and keep its profiles",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){HUB_GROUPS(0), {0}},
    .args_size = sizeof(struct hub_args),
    .run = run,
};
