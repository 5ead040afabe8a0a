#include "fleet/hub/profiles.h"

#include <inttypes.h>

#include "base/text.h"
#include "fleet/hub/arguments.h"
#include "fleet/hub/operations.h"

#define COLUMNS                                                                                                      \
    "id, name, bytes, sha256, kind, time AS 'time:time', received AS 'received:time', duration_ms, agent, schedule," \
    "order_id AS 'order', uploaded_by, service, version, labels AS 'labels:json', cpu_cores,"                        \
    "alloc_bytes_per_second, gc_pause_percent, previous, verdict, culprit, findings, new_findings, severity"
enum { ID_COLUMN = 0, TIME_COLUMN = 5 };

bool profile_put(struct db *db, int64_t id, struct json *json)
{
    return db_put_object(db, json, "SELECT " COLUMNS " FROM profiles WHERE id = ?", DB_VALUES(value_integer(id)));
}

bool profile_put_details(struct db *db, int64_t id, struct json *json)
{
    SCOPED(rows)
    struct rows details =
        DB_ROWS(db,
                "SELECT regressions AS 'regressions:json', findings AS 'findings:json', warnings AS 'warnings:json' "
                "FROM details WHERE profile = ?",
                value_integer(id));
    if (!rows_next(&details))
        return false;
    json_key(json, "profile");
    profile_put(db, id, json);
    rows_put_members(&details, json);
    return true;
}

struct error *filter_read(const struct call *call, struct filter *out)
{
    static const char *const names[] = {"service", "version", "schedule", "agent"};
    int64_t from = INT64_MIN, to = INT64_MAX;
    TRY(argument_time("from", call_parameter(call, "from"), &from));
    TRY(argument_time("to", call_parameter(call, "to"), &to));
    const char *marked = call_parameter(call, "marked");
    if (marked && !text_equal(marked, "true") && !text_equal(marked, "false"))
        return error_create(ERROR_INPUT, "marked must be true or false");

    buffer_puts(&out->sql, "FROM profiles WHERE time >= ?5 AND time < ?6");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        out->values[1 + i] = value_text(call_parameter(call, names[i]));
        if (out->values[1 + i].kind != VALUE_NONE)
            buffer_printf(&out->sql, " AND %s = ?%zu", names[i], 1 + i);
    }
    out->values[5] = value_integer(from);
    out->values[6] = value_integer(to);
    if (marked && text_equal(marked, "true"))
        buffer_puts(&out->sql, " AND marked");
    return NULL;
}

void filter_deinit(struct filter *filter)
{
    buffer_deinit(&filter->sql);
}

struct rows filter_rows(struct db *db, struct filter *filter, const char *columns, const char *tail)
{
    AUTO_FREE char *sql = xasprintf("SELECT %s %s %s", columns, buffer_text(&filter->sql), tail);
    return db_rows(db, sql, filter->values);
}

// `after` is TIME_ID. It narrows the range of time, so that a page costs the same however far back it lies.
static struct error *read_position(const char *after, struct filter *filter)
{
    int64_t time = 0, id = 0;
    if (!after)
        return NULL;
    AUTO_FREE char *copy = xstrdup(after);
    char *rest = copy;
    AUTO(error) struct error *no_time = argument_integer("", strsep(&rest, "_"), 0, INT64_MAX - 1, &time);
    AUTO(error) struct error *no_id = argument_integer("", rest ? rest : "", 0, INT64_MAX, &id);
    if (no_time || no_id)
        return error_create(ERROR_INPUT, "after must be the `next` of an earlier page");
    filter->values[6].integer = MIN_OF(filter->values[6].integer, time + 1);
    filter->values[FILTER_OWN] = value_integer(time);
    filter->values[FILTER_OWN + 1] = value_integer(id);
    buffer_puts(&filter->sql, " AND NOT (time = ?7 AND id >= ?8)");
    return NULL;
}

int profiles_list(struct call *call)
{
    SCOPED(filter) struct filter filter = {0};
    int64_t limit, count = 0, time = 0, id = 0;
    REQUIRE(call, filter_read(call, &filter));
    REQUIRE(call, argument_limit(call, &limit));
    REQUIRE(call, read_position(call_parameter(call, "after"), &filter));
    filter.values[FILTER_OWN + 2] = value_integer(limit + 1);
    SCOPED(rows) struct rows rows = filter_rows(call->db, &filter, COLUMNS, "ORDER BY time DESC, id DESC LIMIT ?9");

    struct json *json = &call->json;
    json_open(json, '{');
    json_key(json, "profiles");
    json_open(json, '[');
    while (rows_next(&rows) && ++count <= limit) {
        time = rows_integer(&rows, TIME_COLUMN);
        id = rows_integer(&rows, ID_COLUMN);
        json_open(json, '{');
        rows_put_members(&rows, json);
        json_close(json, '}');
    }
    json_close(json, ']');
    AUTO_FREE char *next = xasprintf("%" PRId64 "_%" PRId64, time, id);
    json_text_member(json, "next", count > limit ? next : NULL);
    json_close(json, '}');
    return 200;
}

int profiles_show(struct call *call)
{
    json_open(&call->json, '{');
    if (!profile_put_details(call->db, argument_id(call), &call->json))
        return call_refuse(call, 404, "there is no profile %s", call_capture(call, "id"));
    json_close(&call->json, '}');
    return 200;
}

// The upkeep would see to the store too, but no hub may be serving.
struct removal {
    struct call *call;
    char *object;
    struct transfer *transfer;
};

static void end_removal(void *context)
{
    struct removal *removal = context;
    transfer_destroy(removal->transfer);
    call_finish(removal->call, 204);
    free(removal->object);
    free(removal);
}

static void removed(void *context, struct error *err, const char *location)
{
    (void)location;
    struct removal *removal = context;
    if (!hub_complain(removal->call->hub, error_wrap(err, "a deleted recording is still in the store, for now")))
        DB_RUN(removal->call->db, "DELETE FROM discards WHERE object = ?", value_text(removal->object));
    end_removal(removal);
}

int profiles_delete(struct call *call)
{
    struct hub *hub = call->hub;
    AUTO_FREE char *object =
        DB_TEXT(call->db, "DELETE FROM profiles WHERE id = ? RETURNING object", value_integer(argument_id(call)));
    if (!object)
        return call_refuse(call, 404, "there is no profile %s", call_capture(call, "id"));
    call_audit(call, "delete", "profile %" PRId64, argument_id(call));
    struct error *err = db_commit(call->db);
    if (err)
        return call_fail(call, 503, err);
    if (hub_complain(hub, hub_check_store(hub)))
        return 204;
    struct removal *removal = NEW(struct removal);
    *removal = (struct removal){call, STEAL(object)};
    removal->transfer = store_delete(hub->store, hub->loop, removal->object, removed, removal);
    http_request_observe(call->request, (struct http_observer){end_removal, .context = removal});
    return ANSWER_LATER;
}
