// Making and revoking tokens: people's, agents', and those that enrol agents.
#include <inttypes.h>

#include "base/text.h"
#include "fleet/hub/access.h"
#include "fleet/hub/arguments.h"
#include "fleet/hub/operations.h"

// The caller frees it.
static struct error *make_token(struct hub *hub, char **out)
{
    AUTO_FREE char *unpinned = db_setting(hub->db, "unpinned"), *secret = hub_random_text(48);
    AUTO(tls_identity) struct tls_identity *identity = NULL;
    if (!unpinned)
        TRY(hub_own_identity(hub, &identity));
    *out = xasprintf("clrlens_%s%s%s", secret, identity ? "." : "", identity ? tls_identity_pin(identity) : "");
    return NULL;
}

// The name of a revoked token is free again. An agent that enrols again keeps its row, and so its uploads.
static int issue(struct call *call, const char *name, const char *role, bool is_person, int64_t enrolled_by)
{
    AUTO_FREE char *token = NULL;
    struct error *err = make_token(call->hub, &token);
    if (err)
        return call_fail(call, 503, err);
    struct digest_text hash = access_hash(token);
    const struct value *row = DB_VALUES(value_bool(is_person), value_text(name), value_text(role),
                                        value_text(hash.text), value_id(enrolled_by));
    db_run(call->db, "DELETE FROM tokens WHERE is_person = ?1 AND name = ?2 AND revoked IS NOT NULL", row);
    if (!db_run(
            call->db,
            "INSERT INTO tokens (is_person, name, role, hash, enrolled_by, created) VALUES (?1, ?2, ?3, ?4, ?5, now()) "
            "ON CONFLICT (is_person, name) DO UPDATE SET hash = ?4 WHERE enrolled_by = ?5",
            row))
        return call_refuse(call, 409, "there is already %s named '%s'; revoke it, or choose another name",
                           is_person ? "a token" : "an agent", name);
    call_audit(call, enrolled_by ? "enrol" : "create-token", "%s %s", role, name);
    db_put_object(call->db, &call->json, "SELECT ? AS name, ? AS role, ? AS token",
                  DB_VALUES(value_text(name), value_text(role), value_text(token)));
    return 201;
}

int tokens_create(struct call *call)
{
    const char *role = json_text(json_member(call->body, "role"), ""), *name = NULL;
    if (!text_equal(role, "admin") && !text_equal(role, "reader"))
        return call_refuse(call, 400, "role must be admin or reader");
    REQUIRE(call, argument_text(call, "name", LONGEST_NAME, &name));
    if (name)
        REQUIRE(call, argument_name(call, &name));
    AUTO_FREE char *made = NULL;
    for (int64_t number = 1; !name; number++) {
        free(made);
        made = xasprintf("%s-%" PRId64, role, number);
        if (!DB_INTEGER(call->db, "SELECT id FROM tokens WHERE is_person = 1 AND name = ?", value_text(made)))
            name = made;
    }
    return issue(call, name, role, true, 0);
}

int agents_create(struct call *call)
{
    const char *name;
    REQUIRE(call, argument_name(call, &name));
    return issue(call, name, json_is_true(json_member(call->body, "enrol")) ? "enrolment" : "agent", false, 0);
}

int agents_enrol(struct call *call)
{
    const char *name;
    REQUIRE(call, argument_name(call, &name));
    // One that fell with its enrolment token may come back with another.
    if (DB_INTEGER(call->db,
                   "SELECT a.id FROM tokens a LEFT JOIN tokens e ON e.id = a.enrolled_by "
                   "WHERE a.is_person = 0 AND a.name = ? AND a.revoked IS NOT NULL AND e.revoked IS NULL",
                   value_text(name)))
        return call_refuse(call, 403, "the agent '%s' has been revoked", name);
    return issue(call, name, "agent", false, call->caller.token);
}

static int revoke(struct call *call, bool is_person)
{
    const char *name = call_capture(call, "name");
    int64_t id = DB_INTEGER(call->db, "SELECT id FROM tokens WHERE is_person = ? AND name = ?", value_bool(is_person),
                            value_text(name));
    if (!id)
        return call_refuse(call, 404, "there is no %s named '%s'", is_person ? "token" : "agent", name);
    DB_RUN(call->db, "UPDATE tokens SET revoked = now() WHERE ?1 IN (id, enrolled_by) AND revoked IS NULL",
           value_integer(id));
    DB_RUN(call->db, "DELETE FROM processes WHERE agent IN (SELECT id FROM tokens WHERE revoked IS NOT NULL)");
    call_audit(call, "revoke", "%s %s", is_person ? "token" : "agent", name);
    return 204;
}

int tokens_revoke(struct call *call)
{
    return revoke(call, true);
}

int agents_revoke(struct call *call)
{
    return revoke(call, false);
}

int tokens_list(struct call *call)
{
    json_open(&call->json, '{');
    db_put_list(call->db, &call->json, "tokens",
                "SELECT name, role, created AS 'created:time', revoked AS 'revoked:time' FROM tokens "
                "WHERE is_person = 1 ORDER BY name",
                NULL);
    json_close(&call->json, '}');
    return 200;
}

int agents_list(struct call *call)
{
    json_open(&call->json, '{');
    db_put_list(call->db, &call->json, "agents",
                "SELECT name, role, CASE WHEN revoked IS NOT NULL THEN 'revoked' WHEN last_seen IS NULL THEN 'new' "
                "  WHEN " AGENT_IS_ONLINE " THEN 'online' ELSE 'offline' END AS state,"
                "created AS 'created:time', last_seen AS 'last_seen:time',"
                "(SELECT name FROM tokens WHERE id = a.enrolled_by) AS enrolled_by, version,"
                "coalesce(labels, '{}') AS 'labels:json',"
                "(SELECT json_group_array(json_object('pid', pid, 'app', app, 'labels', json(p.labels))) "
                "  FROM processes p WHERE agent = a.id) AS 'processes:json',"
                "(SELECT id FROM profiles WHERE id = last_profile) AS last_profile, last_error "
                "FROM tokens a WHERE is_person = 0 ORDER BY name",
                NULL);
    json_close(&call->json, '}');
    return 200;
}
