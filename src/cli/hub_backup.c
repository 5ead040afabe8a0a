#include "cli/commands.h"
#include "cli/console.h"
#include "fleet/hub/hub.h"

struct backup_args {
    const char *data;
    bool only_index;
};

static const struct option_spec options[] = {
    {"data", 0, OPTION_TEXT, offsetof(struct backup_args, data), "DIR", "the hub's folder ($XDG_DATA_HOME/clrlens)"},
    {"only-index", 0, OPTION_FLAG, offsetof(struct backup_args, only_index), NULL,
     "leave out the recordings and the certificate"},
    {0},
};

static struct error *run(void *arguments, struct invocation *call)
{
    const struct backup_args *args = arguments;
    const char *folder = call->operands.items[0];
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    AUTO(hub) struct hub *hub = NULL;
    TRY(hub_open(loop, &(struct hub_options){args->data, .must_exist = true}, &hub));
    TRY(hub_back_up(hub, folder, args->only_index));
    console_note("the backup is in %s", folder);
    return NULL;
}

const struct command hub_backup_command = {
    .name = "backup",
    .summary = "copy a hub's data, also while it is serving",
    .operands = "FOLDER",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){{"Options", options}, {0}},
    .details =
        "An earlier backup in FOLDER is brought up to date. To restore one, copy it, and serve the copy with --data.\n",
    .args_size = sizeof(struct backup_args),
    .run = run,
};
