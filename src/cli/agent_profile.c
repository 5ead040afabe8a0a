#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/profiles.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/hub_session.h"

#define POLL_NS (500 * NS_PER_MS)

struct profile_args {
    struct hub_args hub;
    struct show_args show;
    const char *profile;
    int64_t duration_ns, timeout_ns;
};

#define FIELD(name) offsetof(struct profile_args, name)

static const struct option_spec options[] = {
    {"duration", 0, OPTION_DURATION, FIELD(duration_ns), "DURATION", "for how long (30s)"},
    {"profile", 0, OPTION_TEXT, FIELD(profile), "NAME,...", "from `trace list-profiles` (" DEFAULT_PROFILE ")"},
    {"timeout", 0, OPTION_DURATION, FIELD(timeout_ns), "DURATION", "how much longer than that to wait (2m)"},
    {0},
};

static struct error *place_order(struct hub_client *client, const struct profile_args *args,
                                 const struct text_list *operands, int64_t *out_id)
{
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    json_put_text(&json, "agent", operands->items[0]);
    json_put_text(&json, "target", operands->items[1]);
    json_put_seconds(&json, "duration_seconds", args->duration_ns);
    json_put_text(&json, "profile", args->profile);
    json_close(&json, '}');
    AUTO(json_tree) struct json_tree *order = NULL;
    TRY(hub_client_ask(client, "POST", "/orders", buffer_text(&body), &order));
    *out_id = json_whole(json_member(&order->root, "id"), 0);
    return NULL;
}

static struct error *await_result(struct hub_client *client, int64_t id, int64_t patience_ns, int64_t *out_profile)
{
    AUTO_FREE char *path = xasprintf("/orders/%" PRId64, id);
    for (int64_t start_ns = clock_monotonic_ns();; usleep(POLL_NS / NS_PER_US)) {
        AUTO(json_tree) struct json_tree *order = NULL;
        TRY(hub_client_ask(client, "GET", path, NULL, &order));
        const char *state = json_text(json_member(&order->root, "state"), "");
        *out_profile = json_whole(json_member(&order->root, "result"), 0);
        if (*out_profile)
            return NULL;
        if (text_equal(state, "failed"))
            return error_create(ERROR_UNREACHABLE, "%s", json_text(json_member(&order->root, "error"), "it failed"));
        if (clock_monotonic_ns() - start_ns > patience_ns)
            return error_hint(error_create(ERROR_UNREACHABLE, "order %" PRId64 " is still %s", id, state),
                              "`clrlens agent list` shows whether the agent is online");
        console_progress("Order %" PRId64 " is %s", id, state);
    }
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct profile_args *args = arguments;
    SCOPED(hub_session) struct hub_session session = {0};
    TRY(hub_session_init(&session, &args->hub));
    int64_t order = 0, profile = 0;
    TRY(place_order(session.client, args, &call->operands, &order));
    int64_t patience_ns = MIN_OF(args->timeout_ns, INT64_MAX - args->duration_ns) + args->duration_ns;
    struct error *err = await_result(session.client, order, patience_ns, &profile);
    console_progress_end();
    TRY(error_wrap(err, "no profile came from %s", call->operands.items[0]));

    AUTO_FREE char *path = xasprintf("/profiles/%" PRId64, profile);
    AUTO(json_tree) struct json_tree *answer = NULL;
    TRY(hub_client_ask(session.client, "GET", path, NULL, &answer));
    AUTO(report) struct report *report = report_create("profiles", NULL);
    hub_add_row(hub_add_profile_table(report), json_member(&answer->root, "profile"), args->show.format);
    return show_report(report, &args->show);
}

const struct command agent_profile_command = {
    .name = "profile",
    .summary = "have an agent profile a process now, and wait until the hub has stored it",
    .operands = "AGENT TARGET",
    .min_operands = 2,
    .max_operands = 2,
    .groups =
        (const struct option_group[]){
            {"Options", options}, HUB_GROUPS(FIELD(hub)), {"Output", show_options, FIELD(show)}, {0}},
    .details = "TARGET is a pid, an app's name, or labels: service=orders,namespace=prod.\n",
    .args_size = sizeof(struct profile_args),
    .defaults = &(const struct profile_args){.show.is_listing = true,
                                             .duration_ns = 30 * NS_PER_SECOND,
                                             .timeout_ns = 120 * NS_PER_SECOND},
    .run = run,
};
