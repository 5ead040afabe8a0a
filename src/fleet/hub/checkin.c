// An agent says what it sees and what went wrong, and hears what to record.
#include "base/text.h"
#include "fleet/hub/arguments.h"
#include "fleet/hub/operations.h"
#include "fleet/json_fields.h"
#include "net/crypto.h"

// Agents ask less often as they become more, so that the hub has about this many check-ins a second.
enum { CHECKINS_PER_SECOND = 40, LONGEST_POLL_SECONDS = 25 };

#define TARGET_JSON \
    "json_patch('{}', json_object('pid', pid, 'app', app, 'labels', json(labels))) AS 'target:json'" // without nulls

static int64_t whole(const struct json_node *node)
{
    return MAX_OF(json_whole(node, 0), 0);
}

// Valid UTF-8 throughout, which SQLite's own JSON functions would not see to.
static char *describe_processes(const struct json_node *processes)
{
    struct buffer text = {0};
    struct json json = {&text};
    json_open(&json, '[');
    for (const struct json_node *process = json_first(processes); process; process = process->next) {
        AUTO_FREE char *labels = NULL, *app = xstrndup(json_text(json_member(process, "app"), ""), 256);
        error_destroy(argument_labels(json_member(process, "labels"), false, &labels));
        json_open(&json, '[');
        json_integer(&json, whole(json_member(process, "pid")));
        json_string(&json, app);
        json_raw(&json, labels ? labels : "{}");
        json_close(&json, ']');
    }
    json_close(&json, ']');
    return buffer_detach(&text);
}

static void take_processes(struct call *call)
{
    AUTO_FREE char *list = describe_processes(json_member(call->body, "processes"));
    struct digest_text hash = crypto_hex(crypto_sha256(list, strlen(list)));
    const struct value *values = DB_VALUES(value_integer(call->caller.token), value_text(hash.text), value_json(list),
                                           value_text(call->caller.name));
    if (db_run(call->db, "UPDATE tokens SET process_hash = ?2 WHERE id = ?1 AND process_hash IS NOT ?2", values)) {
        db_run(call->db, "DELETE FROM processes WHERE agent = ?1", values);
        db_run(call->db, "REPLACE INTO processes SELECT ?1, value ->> 0, value ->> 1, value -> 2 FROM json_each(?3)",
               values);
    }
    db_run(call->db,
           "UPDATE schedules SET app = p.app FROM processes p "
           "WHERE schedules.agent = ?4 AND schedules.app IS NULL AND p.agent = ?1 AND p.pid = schedules.pid",
           values);
}

static void take_error(struct call *call, const struct json_node *error)
{
    AUTO_FREE char *message = xstrndup(json_text(json_member(error, "message"), "it failed"), 1000);
    const struct value *values =
        DB_VALUES(value_text(call->caller.name), value_text(message), value_id(whole(json_member(error, "order"))),
                  value_text(json_text(json_member(error, "schedule"), NULL)));
    db_run(call->db, "UPDATE tokens SET last_error = ?2 WHERE is_person = 0 AND name = ?1", values);
    db_run(call->db, "UPDATE orders SET state = 'failed', error = ?2 WHERE id = ?3 AND agent = ?1 AND state != 'done'",
           values);
    db_run(call->db,
           "UPDATE schedules SET last_run = now(), last_error = iif(agent IS NULL, ?1 || ': ', '') || ?2 "
           "WHERE name = coalesce(?4, (SELECT schedule FROM orders WHERE id = ?3 AND agent = ?1)) "
           "AND coalesce(agent, ?1) = ?1",
           values);
}

int checkin_answer(struct call *call)
{
    AUTO_FREE char *labels = NULL;
    struct value agent = value_text(call->caller.name);
    REQUIRE(call, argument_labels(json_member(call->body, "labels"), false, &labels));
    DB_RUN(call->db, "UPDATE tokens SET last_seen = now(), version = substr(?, 1, 40), labels = ? WHERE id = ?",
           value_text(json_text(json_member(call->body, "version"), NULL)), value_json(labels),
           value_integer(call->caller.token));
    take_processes(call);
    if (json_is_true(json_member(call->body, "just_started")))
        DB_RUN(call->db,
               "UPDATE orders SET state = 'failed', error = 'the agent was restarted before it sent the recording' "
               "WHERE state = 'recording' AND agent = ?",
               agent);
    for (const struct json_node *order = json_first(json_member(call->body, "taken")); order; order = order->next)
        DB_RUN(call->db, "UPDATE orders SET state = 'recording' WHERE id = ? AND agent = ? AND state = 'waiting'",
               value_integer(whole(order)), agent);
    for (const struct json_node *error = json_first(json_member(call->body, "errors")); error; error = error->next)
        take_error(call, error);
    call->hub->counts.checkins++;

    struct json *json = &call->json;
    json_open(json, '{');
    json_text_member(json, "agent", call->caller.name);
    json_integer_member(json, "poll_seconds",
                        MIN_OF(1 + call->hub->agents_expected / CHECKINS_PER_SECOND, LONGEST_POLL_SECONDS));
    db_put_list(call->db, json, "schedules",
                "SELECT id, name, " TARGET_JSON ", every_seconds, duration_seconds, profile FROM schedules "
                "WHERE coalesce(agent, ?1) = ?1 AND sample IS NULL ORDER BY id",
                DB_VALUES(agent));
    db_put_list(call->db, json, "orders",
                "SELECT id, schedule, " TARGET_JSON ", duration_seconds, profile FROM orders "
                "WHERE state = 'waiting' AND agent = ?1 ORDER BY id",
                DB_VALUES(agent));
    json_close(json, '}');
    return 200;
}
