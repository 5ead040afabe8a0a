#include "fleet/hub/access.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "fleet/hub/arguments.h"
#include "fleet/hub/operations.h"

#define COOKIE "clrlens_session"
enum { SESSION_SECONDS = 7 * 86400 };

static const struct {
    unsigned flag;
    const char *name;
} roles[] = {{FOR_READER, "reader"}, {FOR_ADMIN, "admin"}, {FOR_AGENT, "agent"}, {FOR_ENROLMENT, "enrolment"}};

static const char *role_name(unsigned flag)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(roles) && roles[i].flag != flag)
        i++;
    return roles[i].name;
}

struct digest_text access_hash(const char *secret)
{
    return crypto_hex(crypto_sha256(secret, strcspn(secret, ".; \t\r\n")));
}

static void identify(struct call *call, const char *sql, const char *secret)
{
    SCOPED(rows) struct rows rows = DB_ROWS(call->db, sql, value_text(access_hash(secret).text));
    if (!rows_next(&rows))
        return;
    call->caller.token = rows_integer(&rows, 0);
    snprintf(call->caller.name, sizeof call->caller.name, "%s", rows_text(&rows, 1));
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (text_equal(roles[i].name, rows_text(&rows, 2)))
            call->caller.role = roles[i].flag;
}

static void identify_token(struct call *call, const char *token)
{
    identify(call, "SELECT id, name, role FROM tokens WHERE hash = ? AND revoked IS NULL", token);
}

// Its value, and whatever follows it in the header.
static const char *find_cookie(const struct http_request *request)
{
    for (const char *at = fields_get(&request->headers, "Cookie"); at; at = strchr(at, ';')) {
        at += strspn(at, "; ");
        if (text_starts_with(at, COOKIE "="))
            return at + strlen(COOKIE "=");
    }
    return NULL;
}

// SameSite does not keep out another port or a sister domain. But a page there can add a header of its own only after a
// preflight, which we never grant, and its browser says where any request comes from.
static int refuse_other_sites(struct call *call)
{
    const struct fields *headers = &call->request->headers;
    const char *site = fields_get(headers, "Sec-Fetch-Site");
    if (site && !text_equal(site, "same-origin") && !text_equal(site, "none"))
        return call_refuse(call, 403, "another site's page may not act for you");
    if (!text_equal(call->request->method, "GET") && !fields_get(headers, "X-Clrlens"))
        return call_refuse(call, 403, "without a bearer token, this needs the header `X-Clrlens: 1`");
    return 0;
}

int access_check(struct call *call)
{
    unsigned flags = call->request->route->flags;
    const char *token = http_request_bearer(call->request), *cookie = find_cookie(call->request);
    if (flags & FOR_ANYONE)
        return 0;
    if (!call->hub->url) {
        call->caller.role = FOR_ADMIN;
        snprintf(call->caller.name, sizeof call->caller.name, "local user %u", geteuid());
    } else if (token) {
        identify_token(call, token);
    } else if (cookie) {
        int refusal = refuse_other_sites(call);
        if (refusal)
            return refusal;
        identify(call,
                 "SELECT id, name, role FROM sessions s JOIN tokens t ON t.id = s.token "
                 "WHERE s.hash = ? AND expires > now() AND revoked IS NULL",
                 cookie);
    }
    if (flags & call->caller.role)
        return 0;
    call->hub->counts.denied++;
    if (call->caller.role)
        return call_refuse(call, 403, "a token of the role '%s' may not do this", role_name(call->caller.role));
    return call_refuse(call, 401, "%s",
                       token ? "the token is unknown here, or has been revoked"
                             : "sign in, or send a token; `clrlens hub token new --role admin` makes one");
}

static void set_cookie(struct call *call, const char *value, int seconds)
{
    // Behind a proxy the hub may also be reached directly, as through `kubectl port-forward`.
    const char *origin = fields_get(&call->request->headers, "Origin");
    bool is_secure = call->request->secure || text_starts_with(origin ? origin : call->hub->url, "https:");
    fields_add(&call->request->reply_headers, "Set-Cookie",
               COOKIE "=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Strict%s", value, seconds,
               is_secure ? "; Secure" : "");
}

int access_show_session(struct call *call)
{
    db_put_object(call->db, &call->json, "SELECT ? AS name, ? AS role, '" CLRLENS_VERSION "' AS version",
                  DB_VALUES(value_text(call->caller.name), value_text(role_name(call->caller.role))));
    return 200;
}

int access_sign_in(struct call *call)
{
    int refusal = refuse_other_sites(call);
    if (refusal)
        return refusal;
    const char *token = json_text(json_member(call->body, "token"), "");
    identify_token(call, token + strspn(token, " \t\r\n"));
    if (!(call->caller.role & FOR_PEOPLE) || !call->hub->url) {
        call->hub->counts.denied++;
        return call_refuse(call, 401, "%s",
                           call->caller.role ? "that is an agent's token; `clrlens hub token new` makes a person's"
                                             : "the token is unknown here, or has been revoked");
    }
    AUTO_FREE char *secret = hub_random_text(64);
    db_begin(call->db, DB_DURABLE);
    DB_RUN(call->db, "INSERT INTO sessions VALUES (?, ?, now() + ? * 1000)", value_text(access_hash(secret).text),
           value_integer(call->caller.token), value_integer(SESSION_SECONDS));
    call_audit(call, "sign-in", "as %s", role_name(call->caller.role));
    set_cookie(call, secret, SESSION_SECONDS);
    return access_show_session(call);
}

int access_sign_out(struct call *call)
{
    const char *cookie = find_cookie(call->request);
    if (cookie && call->hub->url) {
        DB_RUN(call->db, "DELETE FROM sessions WHERE hash = ?", value_text(access_hash(cookie).text));
        set_cookie(call, "", 0);
    }
    return 204;
}

int access_list_audit(struct call *call)
{
    int64_t limit, after = INT64_MAX;
    REQUIRE(call, argument_limit(call, &limit));
    REQUIRE(call, argument_integer("after", call_parameter(call, "after"), 0, INT64_MAX, &after));
    const struct value *page = DB_VALUES(value_integer(after), value_integer(limit));
    json_open(&call->json, '{');
    db_put_list(call->db, &call->json, "entries",
                "SELECT id, time AS 'time:time', who, address, action, subject FROM audit "
                "WHERE id < ?1 ORDER BY id DESC LIMIT ?2",
                page);
    AUTO_FREE char *next =
        db_text(call->db, "SELECT id + 1 FROM audit WHERE id < ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2", page);
    json_text_member(&call->json, "next", next);
    json_close(&call->json, '}');
    return 200;
}
