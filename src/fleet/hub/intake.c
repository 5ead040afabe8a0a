#include "fleet/hub/intake.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/hub/ledger.h"
#include "fleet/hub/task.h"

#define PATIENCE_NS (20 * NS_PER_SECOND)
#define EXAMINATION "examination"

struct intake {
    struct hub *hub;
    struct intake *next;
    char *id;
    struct task *task;
    const char *file; // its name in the task
    struct json_tree *examination;
    struct transfer *transfer;

    // The latest call that asked, while it waits.
    struct call *call;
    int (*answer)(struct call *call);
    struct watch *patience;
};

char *upload_path(const struct hub *hub, const char *id)
{
    return xasprintf("%s/" UPLOAD_FOLDER "/%s", hub->folder, id);
}

static void remove_bytes(const struct hub *hub, const char *id)
{
    AUTO_FREE char *path = upload_path(hub, id);
    unlink(path);
}

// The object is in the store only if an intake got that far, and it is the profile's only if that was new.
static void discard_unused_object(struct db *db, const char *id)
{
    DB_RUN(db,
           "INSERT OR IGNORE INTO discards SELECT object FROM uploads u WHERE id = ? AND was_put "
           "AND object IS NOT (SELECT object FROM profiles WHERE id = u.profile)",
           value_text(id));
    DB_RUN(db, "UPDATE uploads SET was_put = 0 WHERE id = ?", value_text(id));
}

static struct intake **link_to(struct hub *hub, const char *id)
{
    struct intake **link = &hub->intakes;
    while (*link && !text_equal((*link)->id, id))
        link = &(*link)->next;
    return link;
}

bool intake_is_busy(const struct hub *hub, const char *id)
{
    return *link_to((struct hub *)hub, id);
}

static void intake_destroy(struct intake *intake)
{
    *link_to(intake->hub, intake->id) = intake->next;
    task_destroy(intake->task);
    transfer_destroy(intake->transfer);
    json_tree_destroy(intake->examination);
    watch_destroy(intake->patience);
    free(intake->id);
    free(intake);
}

void upload_remove(struct hub *hub, const char *id)
{
    discard_unused_object(hub->db, id);
    DB_RUN(hub->db, "DELETE FROM uploads WHERE id = ?", value_text(id));
    remove_bytes(hub, id);
}

static void release_call(void *context)
{
    struct intake *intake = context;
    struct call *call = STEAL(intake->call);
    if (call)
        call_finish(call, intake->answer(call));
}

// `err` is one that may pass: the bytes stay, and the next call tries again.
static void conclude(struct intake *intake, struct error *err)
{
    struct hub *hub = intake->hub;
    struct call *call = intake->call;
    int (*answer)(struct call *) = intake->answer;
    if (!err && !(err = db_commit(hub->db)))
        remove_bytes(hub, intake->id);
    intake_destroy(intake);
    err = error_wrap(err, "cannot take in an upload just now");
    if (call) {
        call_finish(call, err ? call_fail(call, 503, err) : answer(call));
    } else {
        hub_complain(hub, err);
        hub_complain(hub, db_abandon(hub->db));
    }
}

static void refuse(struct intake *intake, struct error *err)
{
    static const char *const consequences[] = {
        "UPDATE uploads SET refusal_status = ?2, refusal = ?3 WHERE id = ?1",
        "UPDATE orders SET state = 'failed', error = ?3 WHERE id = (SELECT order_id FROM uploads WHERE id = ?1)",
        "UPDATE tokens SET last_error = ?3 WHERE id = (SELECT owner FROM uploads WHERE id = ?1)",
        ("UPDATE schedules SET last_run = now(), last_error = ?3 "
         "WHERE name = (SELECT schedule FROM uploads WHERE id = ?1)"),
    };
    bool is_too_large = err->errnum == ENOMEM || err->errnum == ETIMEDOUT;
    AUTO_FREE char *words = error_explain(err);
    AUTO_FREE char *cause = DB_TEXT(intake->hub->db, "SELECT ? || replace(?, ?, name) FROM uploads WHERE id = ?",
                                    value_text(is_too_large ? "it is too large to examine: " : ""), value_text(words),
                                    value_text(intake->file), value_text(intake->id));
    error_destroy(err);
    db_begin(intake->hub->db, DB_DURABLE);
    for (size_t i = 0; i < COUNT_OF(consequences); i++)
        DB_RUN(intake->hub->db, consequences[i], value_text(intake->id), value_integer(is_too_large ? 413 : 422),
               value_text(cause));
    intake->hub->counts.refused++;
    conclude(intake, NULL);
}

static void enter(void *context, struct error *err, const char *location)
{
    (void)location;
    struct intake *intake = context;
    if (!err) {
        db_begin(intake->hub->db, DB_DURABLE);
        ledger_add(intake->hub, intake->id, &intake->examination->root);
        discard_unused_object(intake->hub->db, intake->id);
    }
    conclude(intake, err);
}

static struct error *read_examination(struct intake *intake)
{
    AUTO_FREE char *path = task_path(intake->task, EXAMINATION);
    SCOPED(buffer) struct buffer text = {0};
    int errnum = file_read_whole(path, 4 * MIB, &text);
    if (errnum)
        return error_errno(ERROR_UNREACHABLE, errnum, "cannot read %s", path);
    return json_tree_parse(text.data, text.size, JSON_PLAIN, &intake->examination);
}

static struct error *put(struct intake *intake)
{
    struct hub *hub = intake->hub;
    TRY(read_examination(intake));
    TRY(hub_check_store(hub));
    db_begin(hub->db, DB_DURABLE); // or a power cut could leave an object that nobody knows of
    AUTO_FREE char *object =
        DB_TEXT(hub->db, "UPDATE uploads SET was_put = 1 WHERE id = ? RETURNING object", value_text(intake->id));
    TRY(db_commit(hub->db));
    AUTO_FREE char *path = upload_path(hub, intake->id);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || !object)
        return error_create(ERROR_UNREACHABLE, "it was given up");
    intake->transfer =
        store_put(hub->store, hub->loop, &(struct store_object){object, "application/octet-stream"}, fd, enter, intake);
    return NULL;
}

// A file that crashes a worker is refused too, or it would come back for ever.
static bool is_the_files_fault(const struct error *err, int exit_code)
{
    return err->errnum == ETIMEDOUT ||
           (exit_code > ERROR_UNREACHABLE && exit_code != 128 + SIGKILL && exit_code != 128 + SIGTERM);
}

static void examined(void *context, struct error *err, int exit_code)
{
    struct intake *intake = context;
    if (err && is_the_files_fault(err, exit_code))
        refuse(intake, err);
    else if (err || (err = put(intake)))
        conclude(intake, err);
}

static struct intake *intake_create(struct call *call, const char *id)
{
    struct hub *hub = call->hub;
    struct intake *intake = NEW(struct intake);
    *intake = (struct intake){hub, hub->intakes, xstrdup(id), task_create(hub),
                              .patience = watch_timer(hub->loop, release_call, intake)};
    hub->intakes = intake;
    AUTO_FREE char *path = upload_path(hub, id);
    SCOPED(rows) struct rows upload = DB_ROWS(hub->db, "SELECT name, sha256 FROM uploads WHERE id = ?", value_text(id));
    bool is_there = rows_next(&upload);
    intake->file = task_add_file(intake->task, path, is_there ? rows_text(&upload, 0) : id);
    task_add_words(intake->task, "hub", "examine", intake->file, "--output", EXAMINATION, NULL);
    if (is_there && rows_text(&upload, 1))
        task_add_words(intake->task, "--sha256", rows_text(&upload, 1), NULL);
    task_start(intake->task, call->caller.role == FOR_ADMIN, examined, intake);
    return intake;
}

void intake_await(struct call *call, const char *id, int (*answer)(struct call *call))
{
    struct intake *intake = *link_to(call->hub, id);
    if (!intake)
        intake = intake_create(call, id);
    release_call(intake);
    intake->call = call;
    intake->answer = answer;
    http_request_observe(call->request, (struct http_observer){release_call, .context = intake});
    watch_schedule(intake->patience, PATIENCE_NS);
}

void intake_abandon_all(struct hub *hub)
{
    for (struct intake *next, *intake = hub->intakes; intake; intake = next) {
        next = intake->next;
        intake_destroy(intake);
    }
}
