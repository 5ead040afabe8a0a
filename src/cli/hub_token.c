#include "cli/commands.h"
#include "cli/hub_session.h"

struct new_args {
    struct hub_args hub;
    int role; // or -1
    const char *name;
};

static const char *const roles[] = {"admin", "reader", NULL};

static const struct option_spec new_options[] = {
    {"role", 0, OPTION_CHOICE, offsetof(struct new_args, role), NULL,
     "a reader can look at everything, and change nothing", .choices = roles},
    {"name", 0, OPTION_TEXT, offsetof(struct new_args, name), "NAME",
     "whose it is, for the hub's log and for revoking it"},
    {0},
};

static struct error *make(void *arguments, struct invocation *call)
{
    const struct new_args *args = arguments;
    if (args->role < 0)
        return error_hint(error_create(ERROR_INPUT, "`%s` needs --role", call->name), "choose admin or reader");
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    json_put_text(&json, "role", roles[args->role]);
    json_put_text(&json, "name", args->name);
    json_close(&json, '}');
    return hub_print_new_token(&args->hub, "/tokens", &body);
}

static const struct command new_command = {
    .name = "new",
    .summary = "make a person's token, and print it once",
    .groups = (const struct option_group[]){{"Options", new_options}, HUB_GROUPS(offsetof(struct new_args, hub)), {0}},
    .args_size = sizeof(struct new_args),
    .defaults = &(const struct new_args){.role = -1},
    .run = make,
};

static struct error *list(void *args, struct invocation *call)
{
    (void)call;
    static const struct column columns[] = {
        {"name", "Name", UNIT_TEXT, ROLE_KEY}, {"role", "Role"}, {"created", "Created"}, {"revoked", "Revoked"}};
    return hub_show_list(args, "tokens", columns, COUNT_OF(columns), "Nobody has a token yet");
}

static const struct command list_command = {
    .name = "list",
    .summary = "list who has a token",
    .groups = hub_list_groups,
    .args_size = sizeof(struct hub_list_args),
    .defaults = &hub_list_defaults,
    .run = list,
};

static struct error *withdraw(void *args, struct invocation *call)
{
    return hub_delete_member(args, call, "/tokens", "Revoked");
}

static const struct command revoke_command = {
    .name = "revoke",
    .summary = "end a token, and its sessions",
    .operands = "NAME",
    HUB_DELETES_MEMBER,
    .run = withdraw,
};

const struct command hub_token_command = {
    .name = "token",
    .summary = "make, list and revoke people's tokens",
    .subcommands = (const struct command *const[]){&new_command, &list_command, &revoke_command, NULL},
};
