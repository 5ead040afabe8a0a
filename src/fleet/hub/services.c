// Services, and their figures over time.
#include "fleet/hub/operations.h"
#include "fleet/hub/profiles.h"

enum { MOST_POINTS = 300 };

int services_list(struct call *call)
{
    SCOPED(rows)
    struct rows rows =
        DB_ROWS(call->db,
                "SELECT name, profiles, coalesce(marked, 0),"
                "(SELECT id FROM profiles WHERE service = s.name ORDER BY time DESC, id DESC LIMIT 1) FROM services s "
                "LEFT JOIN (SELECT service, count(*) AS marked FROM profiles INDEXED BY profiles_marked "
                "  WHERE marked AND time > now() - 7 * 86400000 GROUP BY service) ON service = name "
                "WHERE name != '' ORDER BY name");
    struct json *json = &call->json;
    json_open(json, '{');
    json_key(json, "services");
    json_open(json, '[');
    while (rows_next(&rows)) {
        json_open(json, '{');
        json_text_member(json, "name", rows_text(&rows, 0));
        json_integer_member(json, "profiles", rows_integer(&rows, 1));
        json_integer_member(json, "marked", rows_integer(&rows, 2));
        json_key(json, "latest");
        profile_put(call->db, rows_integer(&rows, 3), json);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    return 200;
}

static int64_t first_time(struct db *db, struct filter *filter, const char *order)
{
    SCOPED(rows) struct rows rows = filter_rows(db, filter, "time", order);
    return rows_next(&rows) ? rows_integer(&rows, 0) : 0;
}

static void put_rows(struct json *json, const char *key, struct rows rows)
{
    json_key(json, key);
    rows_put_list(&rows, json);
    rows_deinit(&rows);
}

int services_series(struct call *call)
{
    SCOPED(filter) struct filter filter = {0};
    REQUIRE(call, filter_read(call, &filter));
    int64_t first_ms = first_time(call->db, &filter, "ORDER BY time LIMIT 1");
    int64_t last_ms = first_time(call->db, &filter, "ORDER BY time DESC LIMIT 1");
    int64_t step_seconds = MAX_OF(last_ms - first_ms, 0) / MOST_POINTS / 1000 + 1;
    filter.values[FILTER_OWN] = value_integer(first_ms);
    filter.values[FILTER_OWN + 1] = value_integer(1000 * step_seconds);

    struct json *json = &call->json;
    json_open(json, '{');
    json_integer_member(json, "step_seconds", step_seconds);
    put_rows(
        json, "points",
        filter_rows(call->db, &filter,
                    "min(time) AS 'time:time', count(*) AS profiles, avg(cpu_cores) AS cpu_cores,"
                    "avg(alloc_bytes_per_second) AS alloc_bytes_per_second, avg(gc_pause_percent) AS gc_pause_percent,"
                    // Only a marked profile's row is read. For the rest, the index has all that is needed.
                    "sum(marked) AS marked, sum(iif(marked, (SELECT count(*) FROM profiles m "
                    "  WHERE m.id = profiles.id AND verdict = 'regression'), 0)) AS regressions,"
                    "sum(iif(marked, (SELECT count(*) FROM profiles m "
                    "  WHERE m.id = profiles.id AND new_findings AND previous), 0)) AS new_findings,"
                    "coalesce(max(iif(marked, id, NULL)), max(id)) AS id",
                    "GROUP BY (time - ?7) / ?8 ORDER BY 1"));
    put_rows(json, "versions",
             filter_rows(call->db, &filter,
                         "version, min(time) AS 'first:time', max(time) AS 'last:time', count(*) AS profiles",
                         "AND +version IS NOT NULL GROUP BY +version ORDER BY 2"));
    json_close(json, '}');
    return 200;
}
