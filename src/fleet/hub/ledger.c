#include "fleet/hub/ledger.h"

#include <math.h>

#include "base/text.h"
#include "fleet/hub/regression.h"
#include "fleet/json_fields.h"

// How many earlier profiles say what is usual.
enum { MEMORY = 8 };

// The profiles before one, of its schedule and service, newest first.
struct past {
    int64_t ids[MEMORY];
    struct json_tree *trees[MEMORY];
    const struct json_node *roots[MEMORY];
    size_t count;
};

static void past_deinit(struct past *past)
{
    for (size_t i = 0; i < past->count; i++)
        json_tree_destroy(past->trees[i]);
}

// A service that is hardly ever steady must not cost a walk through all its profiles.
#define RECALL(column, condition)                                                                                 \
    "SELECT id, " column " FROM (SELECT e.id, e.time, e.standing FROM profiles p JOIN profiles e "                \
    "ON e.schedule IS p.schedule AND e.service IS p.service AND e.time <= p.time AND e.id != p.id AND e.kind = "  \
    "p.kind "                                                                                                     \
    "WHERE p.id = ? AND coalesce(p.schedule, p.service) IS NOT NULL ORDER BY e.time DESC, e.id DESC LIMIT 2000) " \
    "JOIN details ON profile = id WHERE " condition " ORDER BY time DESC, id DESC"

static struct past recall(struct db *db, const char *sql, int64_t id)
{
    struct past past = {0};
    SCOPED(rows) struct rows rows = DB_ROWS(db, sql, value_integer(id));
    while (past.count < MEMORY && rows_next(&rows)) {
        const char *text = rows_text(&rows, 1);
        struct json_tree **tree = &past.trees[past.count];
        error_destroy(json_tree_parse(text, strlen(text), JSON_PLAIN, tree));
        past.roots[past.count] = *tree ? &(*tree)->root : NULL;
        past.ids[past.count++] = rows_integer(&rows, 0);
    }
    return past;
}

static char *text_of(const struct json_node *node)
{
    struct buffer text = {0};
    json_put_node(&(struct json){&text}, node);
    return buffer_detach(&text);
}

static const char *word_in(const struct json_node *object, const char *key)
{
    return json_text(json_member(object, key), "");
}

static bool is_grave(const struct json_node *finding)
{
    return !text_equal(word_in(finding, "severity"), "info");
}

static bool was_found(const struct past *past, const struct json_node *finding)
{
    for (size_t i = 0; i < past->count; i++)
        for (const struct json_node *old = json_first(past->roots[i]); old; old = old->next)
            if (is_grave(old) && text_equal(word_in(old, "id"), word_in(finding, "id")) &&
                text_equal(word_in(old, "culprit"), word_in(finding, "culprit")))
                return true;
    return false;
}

static void judge_findings(struct db *db, int64_t id, const struct json_node *examination)
{
    SCOPED(past) struct past past = recall(db, RECALL("findings", "standing != 'warm-up'"), id);
    bool may_be_new = DB_INTEGER(
        db, "SELECT standing != 'warm-up' AND coalesce(schedule, service) IS NOT NULL FROM profiles WHERE id = ?",
        value_integer(id));
    SCOPED(buffer) struct buffer list = {0};
    struct json json = {&list};
    int64_t count = 0, new_count = 0;
    const char *worst = NULL;
    json_open(&json, '[');
    for (const struct json_node *finding = json_first(json_member(examination, "findings")); finding;
         finding = finding->next) {
        bool is_new = may_be_new && is_grave(finding) && !was_found(&past, finding);
        json_open(&json, '{');
        json_put_children(&json, finding);
        json_bool_member(&json, "new", is_new);
        json_close(&json, '}');
        count++;
        new_count += is_new;
        if (!worst || (is_grave(finding) && !text_equal(worst, "critical")))
            worst = word_in(finding, "severity");
    }
    json_close(&json, ']');
    DB_RUN(db, "UPDATE details SET findings = ? WHERE profile = ?", value_json(buffer_text(&list)), value_integer(id));
    DB_RUN(db, "UPDATE profiles SET findings = ?, new_findings = ?, severity = ? WHERE id = ?", value_integer(count),
           value_integer(new_count), value_text(worst), value_integer(id));
}

static void put_regression(struct json *json, const struct regression *regression)
{
    const char *of = text_equal(regression->measure, "cpu") ? "the CPU time" : "what is allocated";
    AUTO_FREE char *message =
        isinf(regression->growth)
            ? xasprintf("%s has %.0f%% of %s, and had next to none", regression->method, 100 * regression->after, of)
            : xasprintf("%s went from %.0f%% to %.0f%% of %s, and takes %.1f times as much each second",
                        regression->method, 100 * regression->before, 100 * regression->after, of, regression->growth);
    json_open(json, '{');
    json_text_member(json, "measure", regression->measure);
    json_text_member(json, "method", regression->method);
    json_number_member(json, "before_percent", round(1e4 * regression->before) / 100);
    json_number_member(json, "after_percent", round(1e4 * regression->after) / 100);
    json_text_member(json, "message", message);
    json_close(json, '}');
}

// The last steady profile is the measure, so that one from a warm-up hides nothing that a new version brought.
static bool judge_shares(struct db *db, int64_t id, const struct json_node *examination)
{
    SCOPED(past) struct past past = recall(db, RECALL("shares", "standing = 'steady'"), id);
    AUTO_ARRAY struct regression_list found = {0};
    const char *verdict = word_in(examination, "standing");
    bool is_steady = text_equal(verdict, "steady");
    int64_t previous = past.ids[0];
    SCOPED(rows) struct rows last = DB_ROWS(db, RECALL("standing", "1"), value_integer(id));
    if (text_equal(verdict, "not-compared")) {
        previous = 0;
    } else if (past.count) {
        if (is_steady && !regression_find(json_member(examination, "shares"), past.roots, past.count, &found))
            verdict = "not-compared";
        else if (is_steady)
            verdict = found.count ? "regression" : "unchanged";
    } else if (rows_next(&last)) {
        previous = rows_integer(&last, 0);
        verdict = is_steady ? rows_text(&last, 1) : verdict;
    } else {
        verdict = "first";
    }

    SCOPED(buffer) struct buffer list = {0};
    struct json json = {&list};
    json_open(&json, '[');
    array_each (regression, &found)
        put_regression(&json, regression);
    json_close(&json, ']');
    DB_RUN(db, "UPDATE details SET regressions = ? WHERE profile = ?", value_json(buffer_text(&list)),
           value_integer(id));
    DB_RUN(db, "UPDATE profiles SET previous = ?, verdict = ?, culprit = ?, marked = ? OR new_findings WHERE id = ?",
           value_id(previous), value_text(verdict), value_text(found.count ? found.items[0].method : NULL),
           value_bool(found.count), value_integer(id));
    return found.count;
}

// A recording from a clock that is far ahead would stay the newest for ever.
static int64_t insert(struct db *db, const char *upload, const struct json_node *examination)
{
    AUTO_FREE char *all = text_of(examination);
    int64_t id = DB_INTEGER(
        db,
        "INSERT INTO profiles (sha256, kind, standing, duration_ms, cpu_cores, alloc_bytes_per_second, "
        "gc_pause_percent,"
        "time, received, service, version, object, name, bytes, labels, agent, schedule, order_id, uploaded_by) "
        "SELECT ?2 ->> 'sha256', ?2 ->> 'kind', ?2 ->> 'standing', round(?2 ->> 'duration_ms', 3),"
        "round(?2 ->> 'cpu_cores', 5), round(?2 ->> 'alloc_bytes_per_second'), round(?2 ->> 'gc_pause_percent', 4),"
        "iif(?2 ->> 'time_ms' < now() + 3600000, CAST(?2 ->> 'time_ms' AS INTEGER), now()), now(),"
        "coalesce(nullif(labels ->> 'service', ''), nullif(substr(?2 ->> 'app', 1, 256), '')),"
        "nullif(labels ->> 'version', ''), object, name, size, labels, agent, schedule, order_id, uploaded_by "
        "FROM uploads WHERE id = ?1 RETURNING id",
        value_text(upload), value_json(all));
    DB_RUN(db,
           "INSERT INTO details SELECT id, coalesce(?2 -> 'shares', '{}'), '[]', '[]', ?2 -> 'warnings' FROM profiles "
           "WHERE id = ?1",
           value_integer(id), value_json(all));
    return id;
}

// Whoever waits for the upload `?1` learns that it is the profile `?2`.
static const char *const announcements[] = {
    "UPDATE uploads SET profile = ?2 WHERE id = ?1",
    "UPDATE orders SET state = 'done', result = ?2, error = NULL WHERE id = (SELECT order_id FROM uploads WHERE id = "
    "?1)",
    "UPDATE tokens SET last_profile = ?2, last_error = NULL WHERE id = (SELECT owner FROM uploads WHERE id = ?1)",
    ("UPDATE schedules SET last_run = now(), last_profile = ?2, last_error = NULL "
     "WHERE name = (SELECT schedule FROM uploads WHERE id = ?1)"),
};

void ledger_add(struct hub *hub, const char *upload, const struct json_node *examination)
{
    struct db *db = hub->db;
    int64_t id = DB_INTEGER(db, "SELECT id FROM profiles WHERE sha256 = ?", value_text(word_in(examination, "sha256")));
    if (!id && (id = insert(db, upload, examination))) {
        judge_findings(db, id, examination);
        hub->counts.regressions += judge_shares(db, id, examination);
        hub->counts.stored++;
        DB_RUN(db,
               "INSERT INTO notices SELECT id FROM profiles, settings "
               "WHERE id = ? AND marked AND key = 'has_webhook' AND value",
               value_integer(id));
    }
    for (size_t i = 0; i < COUNT_OF(announcements); i++)
        DB_RUN(db, announcements[i], value_text(upload), value_integer(id));
}
