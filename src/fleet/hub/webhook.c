#include "fleet/hub/webhook.h"

#include <inttypes.h>

#include "base/units.h"
#include "fleet/hub/profiles.h"
#include "net/http_problem.h"

struct webhook {
    struct hub *hub;
    struct watch *timer;
    struct http_call *call;
    int64_t profile;
    unsigned failures;
};

// Chat services take what stands in <> for a link or a mention.
static void put_escaped(struct buffer *out, const char *text)
{
    for (; text && *text; text++)
        if (strchr("&<>", *text))
            buffer_puts(out, *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;");
        else
            buffer_put_char(out, *text);
}

static void put_words(struct db *db, int64_t profile, struct buffer *out)
{
    SCOPED(rows)
    struct rows lines =
        DB_ROWS(db,
                "SELECT coalesce(service, schedule) || coalesce(' ' || version, '') || ', profile ' || id || ':' "
                "FROM profiles WHERE id = ?1 "
                "UNION ALL SELECT 'Regression: ' || (value ->> 'message') FROM details, json_each(regressions) WHERE "
                "profile = ?1 "
                "UNION ALL SELECT 'New finding: ' || (value ->> 'title') FROM details, json_each(findings) "
                "WHERE profile = ?1 AND value ->> 'new'",
                value_integer(profile));
    while (rows_next(&lines)) {
        put_escaped(out, rows_text(&lines, 0));
        buffer_put_char(out, '\n');
    }
}

static void write_notice(const struct hub *hub, int64_t profile, struct buffer *out)
{
    AUTO_FREE char *url = xasprintf("%s/#/profiles/%" PRId64, hub->url, profile);
    SCOPED(buffer) struct buffer text = {0};
    put_words(hub->db, profile, &text);
    buffer_puts(&text, url);
    struct json json = {out};
    json_open(&json, '{');
    json_text_member(&json, "text", buffer_text(&text));
    json_text_member(&json, "url", url);
    profile_put_details(hub->db, profile, &json);
    json_close(&json, '}');
}

static void answered(void *context, struct error *err, struct http_response *response)
{
    struct webhook *webhook = context;
    struct hub *hub = webhook->hub;
    int status = err ? 0 : response->status;
    bool may_pass = !status || status == 408 || status == 429 || status >= 500;
    if (status >= 300)
        err = http_response_error(response);
    http_call_destroy(STEAL(webhook->call));
    ++*(err ? &hub->counts.notices_failed : &hub->counts.notices_sent);

    db_begin(hub->db, DB_DURABLE);
    bool is_over = DB_RUN(hub->db,
                          "DELETE FROM notices WHERE profile = ?1 AND "
                          "(NOT ?2 OR (SELECT received FROM profiles WHERE id = ?1) < now() - 86400000)",
                          value_integer(webhook->profile), value_bool(may_pass));
    hub_complain(hub, error_wrap(err, "the webhook did not take profile %" PRId64 ", and %s", webhook->profile,
                                 is_over ? "will not be asked again" : "will be asked again"));
    if (hub_complain(hub, db_commit(hub->db)) || !is_over)
        watch_schedule(webhook->timer, NS_PER_SECOND << MIN_OF(webhook->failures, 8));
    else
        watch_schedule(webhook->timer, 0);
    webhook->failures = is_over ? 0 : webhook->failures + 1;
}

static void send_next(void *context)
{
    struct webhook *webhook = context;
    struct hub *hub = webhook->hub;
    SCOPED(buffer) struct buffer body = {0};
    webhook->profile = DB_INTEGER(hub->db, "SELECT min(profile) FROM notices");
    AUTO_FREE char *key = DB_TEXT(hub->db, "SELECT sha256 FROM profiles WHERE id = ?", value_integer(webhook->profile));
    if (key)
        write_notice(hub, webhook->profile, &body);
    AUTO(error) struct error *err = db_commit(hub->db); // the upkeep tells of it
    if (err || !key) {
        watch_schedule(webhook->timer, NS_PER_SECOND);
        return;
    }
    SCOPED(fields) struct fields headers = {0};
    fields_add(&headers, "Content-Type", "application/json");
    fields_add(&headers, "Idempotency-Key", "%s", key);
    webhook->call = http_call_start(hub->loop, &(struct http_call_options){"POST", hub->options.webhook, &headers,
                                                                           .body = body.data, .size = body.size,
                                                                           .total_ns = 60 * NS_PER_SECOND,
                                                                           .done = answered, .context = webhook});
}

struct webhook *webhook_create(struct hub *hub)
{
    struct webhook *webhook = NEW(struct webhook);
    *webhook = (struct webhook){hub, watch_timer(hub->loop, send_next, webhook)};
    watch_schedule(webhook->timer, 0);
    return webhook;
}

void webhook_destroy(struct webhook *webhook)
{
    if (!webhook)
        return;
    watch_destroy(webhook->timer);
    http_call_destroy(webhook->call);
    free(webhook);
}
