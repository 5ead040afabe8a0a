#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_session.h"

struct new_args {
    struct hub_args hub;
    bool enrol;
};

static const struct option_spec options[] = {
    {"enrol", 0, OPTION_FLAG, offsetof(struct new_args, enrol), NULL,
     "a token for many agents, each of which exchanges it for its own", .alias = "enroll"},
    {0},
};

static struct error *run(void *arguments, struct invocation *call)
{
    const struct new_args *args = arguments;
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    json_put_text(&json, "name", call->operands.items[0]);
    json_bool_member(&json, "enrol", args->enrol);
    json_close(&json, '}');
    TRY(hub_print_new_token(&args->hub, "/agents", &body));
    console_line("Next, beside the app: CLRLENS_TOKEN=TOKEN clrlens agent run --hub URL");
    return NULL;
}

const struct command agent_new_command = {
    .name = "new",
    .summary = "make an agent's token, and print it once",
    .operands = "NAME",
    .min_operands = 1,
    .max_operands = 1,
    .groups = (const struct option_group[]){{"Options", options}, HUB_GROUPS(offsetof(struct new_args, hub)), {0}},
    .details = "If the hub has made its own certificate, the token pins it, and the agent needs no --ca.\n",
    .args_size = sizeof(struct new_args),
    .run = run,
};
