#include "cli/commands.h"
#include "cli/hub_session.h"

static struct error *run(void *args, struct invocation *call)
{
    (void)call;
    static const struct column columns[] = {
        {"name", "Name", UNIT_TEXT, ROLE_KEY},
        {"target", "Target"},
        {"app", "App"},
        {"agent", "Agent"},
        {"every_seconds", "Every (s)", UNIT_COUNT},
        {"duration_seconds", "For (s)", UNIT_COUNT},
        {"last_profile", "Profile", UNIT_ID},
        {"last_verdict", "Verdict"},
        {"last_error", "Error"},
        {"last_run"},
        {"profile"},
        {"sample", NULL, UNIT_COUNT},
        {"created"},
    };
    return hub_show_list(args, "schedules", columns, COUNT_OF(columns),
                         "There are no schedules; `clrlens schedule new` makes one");
}

const struct command schedule_list_command = {
    .name = "list",
    .summary = "list the schedules, with their last profile or error",
    .groups = hub_list_groups,
    .args_size = sizeof(struct hub_list_args),
    .defaults = &hub_list_defaults,
    .run = run,
};
