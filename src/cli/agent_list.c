#include "cli/commands.h"
#include "cli/hub_session.h"

static struct error *run(void *args, struct invocation *call)
{
    (void)call;
    static const struct column columns[] = {
        {"name", "Name", UNIT_TEXT, ROLE_KEY},
        {"role", "Role"},
        {"state", "State"},
        {"last_seen", "Last seen"},
        {"processes", "Processes", UNIT_COUNT},
        {"last_profile", "Profile", UNIT_ID},
        {"last_error", "Error"},
        {"created"},
        {"enrolled_by"},
        {"version"},
        {"labels"},
    };
    return hub_show_list(args, "agents", columns, COUNT_OF(columns),
                         "There are no agents; `clrlens agent new` makes one");
}

const struct command agent_list_command = {
    .name = "list",
    .summary = "list the agents, with their last profile or error",
    .groups = hub_list_groups,
    .args_size = sizeof(struct hub_list_args),
    .defaults = &hub_list_defaults,
    .run = run,
};
