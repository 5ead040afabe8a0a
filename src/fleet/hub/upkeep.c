#include "fleet/hub/upkeep.h"

#include "base/units.h"
#include "fleet/hub/intake.h"
#include "fleet/hub/schedules.h"
#include "fleet/hub/task.h"

// A turn removes only so many profiles, so that a lowered limit does not hold up requests.
enum { MOST_AT_ONCE = 200, SECONDS_BETWEEN_SWEEPS = 600, UPLOAD_SECONDS = 86400, TASK_SECONDS = 3 * 3600 };
#define STORE_REST_NS (30 * NS_PER_SECOND)

struct upkeep {
    struct hub *hub;
    struct watch *second, *discarding;
    unsigned seconds;
    bool has_failed; // and has said so
    char *object;    // that is being discarded
    struct transfer *transfer;
    bool is_resting;
};

// Ids are in the order of arrival, so an old recording that was uploaded today gets its full time.
static void apply_retention(struct hub *hub)
{
    int64_t excess = DB_INTEGER(hub->db, "SELECT sum(bytes) FROM services") - hub->options.keep_bytes;
    int64_t oldest_kept_ms = (clock_unix_ns() - hub->options.keep_ns) / NS_PER_MS, last = 0;
    struct rows rows =
        DB_ROWS(hub->db, "SELECT id, bytes, received FROM profiles ORDER BY id LIMIT ?", value_integer(MOST_AT_ONCE));
    while (rows_next(&rows) && (excess > 0 || rows_integer(&rows, 2) < oldest_kept_ms)) {
        last = rows_integer(&rows, 0);
        excess -= rows_integer(&rows, 1);
    }
    rows_deinit(&rows);
    if (last)
        DB_RUN(hub->db, "DELETE FROM profiles WHERE id <= ?", value_integer(last));
}

static void expire_uploads(struct hub *hub)
{
    for (int i = 0; i < MOST_AT_ONCE; i++) {
        AUTO_FREE char *id =
            DB_TEXT(hub->db, "SELECT id FROM uploads WHERE touched < now() - ? * 1000", value_integer(UPLOAD_SECONDS));
        if (!id || intake_is_busy(hub, id))
            return;
        upload_remove(hub, id);
    }
}

static void sweep(struct hub *hub)
{
    static const char *const statements[] = {
        "DELETE FROM sessions WHERE expires < now()",
        "DELETE FROM orders WHERE created < now() - 7 * 86400000",
        ("DELETE FROM tokens WHERE enrolled_by AND revoked IS NULL "
         "AND coalesce(last_seen, created) < now() - 7 * 86400000"),
        "DELETE FROM audit WHERE id < (SELECT id FROM audit WHERE time > now() - 366 * 86400000 ORDER BY id LIMIT 1)",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        DB_RUN(hub->db, statements[i]);
    AUTO_FREE char *tasks = hub_path(hub, TASK_FOLDER), *uploads = hub_path(hub, UPLOAD_FOLDER);
    task_sweep(tasks, TASK_SECONDS);
    task_sweep(uploads, 2 * (int64_t)UPLOAD_SECONDS);
}

static void discarded(void *context, struct error *err, const char *location)
{
    (void)location;
    struct upkeep *upkeep = context;
    struct db *db = upkeep->hub->db;
    transfer_destroy(STEAL(upkeep->transfer));
    if (!err) {
        db_begin(db, DB_CASUAL);
        DB_RUN(db, "DELETE FROM discards WHERE object = ?", value_text(upkeep->object));
        err = db_commit(db);
    }
    upkeep->is_resting = hub_complain(upkeep->hub, error_wrap(err, "cannot remove an old recording"));
    watch_schedule(upkeep->discarding, upkeep->is_resting ? STORE_REST_NS : 0);
}

// In turn, so that one which cannot be removed keeps no other.
static void discard_next(void *context)
{
    struct upkeep *upkeep = context;
    struct hub *hub = upkeep->hub;
    AUTO_FREE char *last = STEAL(upkeep->object);
    upkeep->is_resting = false;
    upkeep->object =
        DB_TEXT(hub->db, "SELECT min(object) FROM discards WHERE object > ?", value_text(last ? last : ""));
    error_destroy(db_commit(hub->db)); // the turn of each second tells of it
    if (upkeep->object)
        upkeep->transfer = store_delete(hub->store, hub->loop, upkeep->object, discarded, upkeep);
}

static void take_turn(void *context)
{
    struct upkeep *upkeep = context;
    struct hub *hub = upkeep->hub;
    db_begin(hub->db, DB_DURABLE); // or a profile could come back without its recording
    if (!upkeep->seconds)
        db_set(hub->db, "serving_since", value_integer(clock_unix_ns() / NS_PER_MS));
    schedules_advance(hub);
    apply_retention(hub);
    expire_uploads(hub);
    if (upkeep->seconds % SECONDS_BETWEEN_SWEEPS == 0)
        sweep(hub);
    if (upkeep->seconds++ % 5 == 0)
        hub->agents_expected =
            DB_INTEGER(hub->db, "SELECT count(*) FROM tokens WHERE role = 'agent' AND revoked IS NULL "
                                "AND coalesce(last_seen, created) > now() - 86400000");
    struct error *err = db_commit(hub->db);
    if (upkeep->has_failed && err)
        error_destroy(err);
    else
        upkeep->has_failed = hub_complain(hub, err);
    if (!upkeep->transfer && !upkeep->is_resting)
        watch_schedule(upkeep->discarding, 0);
}

struct upkeep *upkeep_create(struct hub *hub)
{
    struct upkeep *upkeep = NEW(struct upkeep);
    *upkeep = (struct upkeep){hub, watch_period(hub->loop, NS_PER_SECOND, take_turn, upkeep),
                              watch_timer(hub->loop, discard_next, upkeep)};
    return upkeep;
}

void upkeep_destroy(struct upkeep *upkeep)
{
    if (!upkeep)
        return;
    watch_destroy(upkeep->second);
    watch_destroy(upkeep->discarding);
    transfer_destroy(upkeep->transfer);
    free(upkeep->object);
    free(upkeep);
}
