#include "fleet/hub/schedules.h"

#include <inttypes.h>

#include "base/text.h"
#include "capture/profiles.h"
#include "fleet/hub/arguments.h"
#include "fleet/hub/operations.h"

enum { LONGEST_TARGET = 1000, LONGEST_SECONDS = 3600, RAREST_SECONDS = 366 * 86400 };

// The processes `p` of online agents `a` that the schedule `s` means, if its target is a name or labels.
#define MATCHING_PROCESSES                                                                   \
    "processes p JOIN tokens a ON a.id = p.agent WHERE " AGENT_IS_ONLINE                     \
    " AND coalesce(s.agent, a.name) = a.name AND coalesce(p.app = s.app COLLATE NOCASE, 1) " \
    "AND NOT EXISTS (SELECT key, value FROM json_each(s.labels) EXCEPT SELECT key, value FROM json_each(p.labels))"

// What stands in the way now comes before what an agent last reported.
#define SELECT_SCHEDULES                                                                                            \
    "SELECT name, target, agent, app, every_seconds, duration_seconds, profile, sample, created AS 'created:time'," \
    "last_run AS 'last_run:time', (SELECT id FROM profiles WHERE id = last_profile) AS last_profile,"               \
    "(SELECT verdict FROM profiles WHERE id = last_profile) AS last_verdict, CASE "                                 \
    "WHEN agent IS NOT NULL AND NOT EXISTS (SELECT 1 FROM tokens a WHERE is_person = 0 AND a.name = s.agent "       \
    "AND " AGENT_IS_ONLINE ") THEN 'the agent ' || agent || ' is not connected' "                                   \
    "WHEN (labels IS NOT NULL OR sample IS NOT NULL) AND NOT EXISTS (SELECT 1 FROM " MATCHING_PROCESSES ") "        \
    "THEN 'no connected agent sees a process that matches ' || target "                                             \
    "ELSE last_error END AS last_error FROM schedules s "

#define SELECT_ORDERS                                                                                           \
    "SELECT id, agent, schedule, target, duration_seconds, profile, created AS 'created:time', state, result, " \
    "error FROM orders "

// What a schedule and an order have in common.
struct wish {
    const char *target, *agent, *profile;
    double duration_seconds;
    int64_t pid;
    const char *app;
    char *labels, *only_agent;
};

static void wish_deinit(struct wish *wish)
{
    free(wish->labels);
    free(wish->only_agent);
}

// For the columns agent, target, pid, app, labels, duration_seconds and profile.
#define WISH_VALUES(wish)                                                                              \
    value_text((wish).agent), value_text((wish).target), value_id((wish).pid), value_text((wish).app), \
        value_text((wish).labels), value_number((wish).duration_seconds), value_text((wish).profile)

static struct error *read_labels(const char *target, char **out)
{
    AUTO_FREE char *copy = xstrdup(target);
    SCOPED(buffer) struct buffer text = {0};
    struct json json = {&text};
    json_open(&json, '{');
    for (char *rest = copy, *value; (value = strsep(&rest, ","));) {
        char *key = text_trim(strsep(&value, "="));
        if (!*key || !value || !*text_trim(value))
            return error_hint(error_create(ERROR_INPUT, "the target '%s' is not a list of labels", target),
                              "write them like service=orders,namespace=prod");
        json_text_member(&json, key, text_trim(value));
    }
    json_close(&json, '}');
    *out = buffer_detach(&text);
    return NULL;
}

static struct error *read_target(const struct call *call, struct wish *wish)
{
    const struct json_node *node = json_member(call->body, "target");
    if (node && node->type == JSON_NUMBER)
        wish->target = node->text;
    else
        TRY(argument_text(call, "target", LONGEST_TARGET, &wish->target));
    if (!wish->target)
        return error_create(ERROR_INPUT, "target is missing");
    if (strchr(wish->target, '='))
        return read_labels(wish->target, &wish->labels);
    if (!wish->target[strspn(wish->target, "-0123456789")])
        return argument_integer("a pid", wish->target, 1, INT32_MAX, &wish->pid);
    wish->app = wish->target;
    return NULL;
}

static struct error *check_profiles(const char *list)
{
    AUTO_FREE char *copy = xstrdup(list);
    const struct recording_profile *profile;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        TRY(profiles_find(text_trim(name), &profile));
    return NULL;
}

#define LIVING_AGENTS "FROM tokens WHERE is_person = 0 AND role = 'agent' AND revoked IS NULL"

static struct error *choose_agent(struct db *db, struct wish *wish)
{
    if (wish->agent)
        return DB_INTEGER(db, "SELECT id " LIVING_AGENTS " AND name = ?", value_text(wish->agent))
                   ? NULL
                   : error_hint(error_create(ERROR_INPUT, "there is no agent named '%s'", wish->agent),
                                "`clrlens agent list` shows them");
    int64_t count = DB_INTEGER(db, "SELECT count(*) " LIVING_AGENTS);
    if (!count)
        return error_hint(error_create(ERROR_INPUT, "there is no agent yet"), "`clrlens agent new NAME` makes one");
    if (count > 1)
        return error_hint(error_create(ERROR_INPUT, "there are %" PRId64 " agents", count),
                          "name one with --agent, or give a schedule labels as its target, such as service=orders");
    wish->agent = wish->only_agent = DB_TEXT(db, "SELECT name " LIVING_AGENTS);
    return NULL;
}

static struct error *read_wish(const struct call *call, bool needs_agent, struct wish *wish)
{
    *wish = (struct wish){.profile = DEFAULT_PROFILE, .duration_seconds = 30};
    TRY(read_target(call, wish));
    TRY(argument_number(call, "duration_seconds", 1, LONGEST_SECONDS, &wish->duration_seconds));
    TRY(argument_text(call, "profile", 200, &wish->profile));
    TRY(check_profiles(wish->profile));
    TRY(argument_text(call, "agent", LONGEST_NAME, &wish->agent));
    return needs_agent || wish->agent || !wish->labels ? choose_agent(call->db, wish) : NULL;
}

int schedules_create(struct call *call)
{
    SCOPED(wish) struct wish wish = {0};
    const char *name;
    double every_seconds = 0;
    int64_t sample = 0;
    REQUIRE(call, argument_name(call, &name));
    REQUIRE(call, read_wish(call, false, &wish));
    REQUIRE(call, argument_number(call, "every_seconds", 1, RAREST_SECONDS, &every_seconds));
    REQUIRE(call, argument_whole(call, "sample", 1, 10000, &sample));
    if (!every_seconds)
        return call_refuse(call, 400, "every_seconds is missing");
    if (wish.duration_seconds > every_seconds)
        return call_refuse(call, 400, "a recording of %g s cannot begin every %g s", wish.duration_seconds,
                           every_seconds);
    if (sample && wish.pid)
        return call_refuse(call, 400, "a sample is of the processes that match labels or a name, and not of a pid");
    if (!DB_RUN(call->db,
                "INSERT OR IGNORE INTO schedules (agent, target, pid, app, labels, duration_seconds, profile, name, "
                "every_seconds, sample, created) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, now())",
                WISH_VALUES(wish), value_text(name), value_number(every_seconds), value_id(sample)))
        return call_refuse(call, 409, "there is already a schedule named '%s'; remove it, or choose another name",
                           name);
    call_audit(call, "create-schedule", "%s, of %s", name, wish.target);
    db_put_object(call->db, &call->json, SELECT_SCHEDULES "WHERE name = ?", DB_VALUES(value_text(name)));
    return 201;
}

int schedules_list(struct call *call)
{
    json_open(&call->json, '{');
    db_put_list(call->db, &call->json, "schedules", SELECT_SCHEDULES "ORDER BY name", NULL);
    json_close(&call->json, '}');
    return 200;
}

int schedules_remove(struct call *call)
{
    const char *name = call_capture(call, "name");
    if (!DB_RUN(call->db, "DELETE FROM schedules WHERE name = ?", value_text(name)))
        return call_refuse(call, 404, "there is no schedule named '%s'", name);
    DB_RUN(call->db, "DELETE FROM orders WHERE state = 'waiting' AND schedule = ?", value_text(name));
    call_audit(call, "remove-schedule", "%s", name);
    return 204;
}

int orders_create(struct call *call)
{
    SCOPED(wish) struct wish wish = {0};
    REQUIRE(call, read_wish(call, true, &wish));
    int64_t id = DB_INTEGER(call->db,
                            "INSERT INTO orders (agent, target, pid, app, labels, duration_seconds, profile, created) "
                            "VALUES (?, ?, ?, ?, ?, ?, ?, now()) RETURNING id",
                            WISH_VALUES(wish));
    call_audit(call, "profile-now", "%s, on %s", wish.target, wish.agent);
    db_put_object(call->db, &call->json, SELECT_ORDERS "WHERE id = ?", DB_VALUES(value_integer(id)));
    return 201;
}

int orders_list(struct call *call)
{
    json_open(&call->json, '{');
    db_put_list(call->db, &call->json, "orders", SELECT_ORDERS "ORDER BY id DESC LIMIT 100", NULL);
    json_close(&call->json, '}');
    return 200;
}

int orders_show(struct call *call)
{
    return db_put_object(call->db, &call->json, SELECT_ORDERS "WHERE id = ?",
                         DB_VALUES(value_integer(argument_id(call))))
               ? 200
               : call_refuse(call, 404, "there is no order %s", call_capture(call, "id"));
}

// A round that finds nothing is tried again soon. One that follows a round which was not taken adds nothing to it.
static void begin_round(struct db *db, int64_t schedule)
{
    int64_t count = DB_RUN(db,
                           "INSERT INTO orders (agent, schedule, target, pid, app, duration_seconds, profile, created) "
                           "SELECT a.name, s.name, p.pid, p.pid, p.app, s.duration_seconds, s.profile, now() "
                           "FROM schedules s, " MATCHING_PROCESSES " AND s.id = ?1 AND NOT EXISTS "
                           "(SELECT 1 FROM orders WHERE state = 'waiting' AND agent = a.name AND schedule = s.name) "
                           "ORDER BY random() LIMIT (SELECT sample FROM schedules WHERE id = ?1)",
                           value_integer(schedule));
    DB_RUN(db, "UPDATE schedules SET next_round = now() + iif(?, every_seconds * 1000, 2000) WHERE id = ?",
           value_integer(count), value_integer(schedule));
}

void schedules_advance(struct hub *hub)
{
    int64_t due;
    while ((due = DB_INTEGER(hub->db, "SELECT id FROM schedules WHERE sample AND next_round <= now()")))
        begin_round(hub->db, due);
    DB_RUN(hub->db, "UPDATE orders SET state = 'failed', error = 'the agent did not check in within two minutes' "
                    "WHERE state = 'waiting' AND created < now() - 120000");
    // While the hub was away no agent could check in, so each has a minute to come back.
    DB_RUN(hub->db, "UPDATE orders SET state = 'failed', error = 'the agent went away before it sent the recording' "
                    "WHERE state = 'recording' "
                    "AND (SELECT value FROM settings WHERE key = 'serving_since') < now() - 60000 AND NOT EXISTS "
                    "(SELECT 1 FROM tokens a WHERE is_person = 0 AND a.name = orders.agent AND " AGENT_IS_ONLINE ")");
    DB_RUN(hub->db, "UPDATE orders SET state = 'failed', error = 'the agent has sent no recording' "
                    "WHERE state = 'recording' AND created + duration_seconds * 1000 < now() - 600000");
}
