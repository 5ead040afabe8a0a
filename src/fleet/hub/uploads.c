// Uploads, as far as their last part. The size of the file that gathers them is the offset.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/hub/arguments.h"
#include "fleet/hub/intake.h"
#include "fleet/hub/operations.h"
#include "fleet/hub/profiles.h"
#include "fleet/hub/task.h"

enum { MOST_OPEN_UPLOADS = 16 };

// For the index, whatever is uploaded.
#define RESERVE_BYTES (64 * MIB)

struct upload {
    const char *id;
    int64_t size, offset, profile;
};

// Parts are not synced, so after a power cut the file may have its size without its bytes. What was written before the
// machine started is therefore sent again. A recording is on the disk, in the store, before `finish` says so.
static int64_t received_bytes(const struct hub *hub, const char *id)
{
    AUTO_FREE char *path = upload_path(hub, id);
    struct stat file;
    struct timespec uptime;
    if (stat(path, &file) != 0)
        return 0;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    if (file.st_mtime >= time(NULL) - uptime.tv_sec || intake_is_busy(hub, id))
        return file.st_size;
    unlink(path);
    return 0;
}

// Returns 0, or the status with which the call is refused.
static int find(struct call *call, const char *id, struct upload *out)
{
    SCOPED(rows)
    struct rows row =
        DB_ROWS(call->db, "SELECT size, profile, refusal_status, refusal FROM uploads WHERE id = ? AND owner = ?",
                value_text(id), value_integer(call->caller.token));
    if (!rows_next(&row))
        return call_refuse(call, 404, "there is no such upload; begin it again");
    if (rows_integer(&row, 2))
        return call_refuse(call, (int)rows_integer(&row, 2), "%s", rows_text(&row, 3));
    *out = (struct upload){id, rows_integer(&row, 0), .profile = rows_integer(&row, 1)};
    out->offset = out->profile ? out->size : received_bytes(call->hub, id);
    return 0;
}

static int tell_state(struct call *call, const char *id)
{
    struct upload upload = {0};
    int refusal = find(call, id, &upload);
    if (refusal)
        return refusal;
    struct json *json = &call->json;
    json_open(json, '{');
    json_text_member(json, "id", id);
    json_text_member(json, "state",
                     upload.profile                  ? "stored"
                     : intake_is_busy(call->hub, id) ? "examining"
                                                     : "receiving");
    json_integer_member(json, "offset", upload.offset);
    json_integer_member(json, "size", upload.size);
    json_integer_member(json, "part_bytes", UPLOAD_PART_BYTES);
    json_key(json, "profile");
    profile_put(call->db, upload.profile, json);
    json_close(json, '}');
    return 200;
}

static int tell_own_state(struct call *call)
{
    return tell_state(call, call_capture(call, "id"));
}

struct announcement {
    int64_t size, order;
    const char *name, *schedule;
    char *sha256, *labels;
};

static void announcement_deinit(struct announcement *announcement)
{
    free(announcement->sha256);
    free(announcement->labels);
}

static struct error *read_announcement(const struct call *call, struct announcement *out)
{
    const char *sha256 = NULL;
    out->size = -1;
    out->name = "recording";
    TRY(argument_whole(call, "size", 0, INT64_MAX, &out->size));
    TRY(argument_whole(call, "order", 0, INT64_MAX, &out->order));
    TRY(argument_text(call, "name", 255, &out->name));
    TRY(argument_text(call, "schedule", LONGEST_NAME, &out->schedule));
    TRY(argument_text(call, "sha256", 64, &sha256));
    // An agent's labels come from its targets' variables, and must not cost a recording.
    TRY(argument_labels(json_member(call->body, "labels"), call->caller.role != FOR_AGENT, &out->labels));
    if (out->size < 0)
        return error_create(ERROR_INPUT, "size is missing");
    if (sha256 && strspn(sha256, "0123456789abcdefABCDEF") != 64)
        return error_create(ERROR_INPUT, "sha256 must be 64 hexadecimal digits");
    out->sha256 = sha256 ? DB_TEXT(call->db, "SELECT lower(?)", value_text(sha256)) : NULL;
    return NULL;
}

static int check_room(struct call *call, int64_t size)
{
    const struct hub *hub = call->hub;
    int64_t most = MIN_OF(hub->options.max_upload_bytes, hub->options.keep_bytes);
    if (size > most) {
        call->hub->counts.refused++;
        return call_refuse(call, 413, "the file is too large: it has %s, and this hub takes up to %s (%s)",
                           format_size(size).text, format_size(most).text,
                           most < hub->options.max_upload_bytes ? "--keep-size" : "--max-upload");
    }
    struct statvfs disk;
    int64_t needed = RESERVE_BYTES + size + (hub->store_folder ? size : 0);
    if (statvfs(hub->folder, &disk) == 0 && disk.f_blocks && disk.f_bavail * disk.f_frsize < (uint64_t)needed)
        return call_refuse(call, 507, "the hub's disk has %s free, and this needs %s; make room, or lower --keep-size",
                           format_size((int64_t)(disk.f_bavail * disk.f_frsize)).text, format_size(needed).text);
    return 0;
}

// So that one token cannot fill the disk with what it never finishes.
static void make_way(struct call *call)
{
    AUTO_FREE char *oldest = DB_TEXT(
        call->db, "SELECT id FROM uploads WHERE owner = ? AND profile IS NULL ORDER BY touched DESC LIMIT 1 OFFSET ?",
        value_integer(call->caller.token), value_integer(MOST_OPEN_UPLOADS - 1));
    if (oldest && !intake_is_busy(call->hub, oldest))
        upload_remove(call->hub, oldest);
}

// An agent speaks only for its own schedules and orders. A digest alone gives it nothing of another's profile.
static void insert(struct call *call, const char *id, const struct announcement *said, int64_t profile)
{
    DB_RUN(call->db,
           "INSERT INTO uploads (id, owner, sha256, size, object, name, labels, agent, uploaded_by, profile, touched,"
           "order_id, schedule) VALUES (?1, ?2, ?3, ?4, date() || '/' || ?1, ?5, ?6, ?7, ?8, ?9, now(),"
           "(SELECT id FROM orders WHERE id = ?10 AND agent = ?7),"
           "iif(EXISTS (SELECT 1 FROM schedules WHERE name = ?11 AND agent != ?7), NULL,"
           "  coalesce(?11, (SELECT schedule FROM orders WHERE id = ?10 AND agent = ?7))))",
           value_text(id), value_integer(call->caller.token), value_text(said->sha256), value_integer(said->size),
           value_text(text_basename(said->name)), value_json(said->labels),
           value_text(call->caller.role == FOR_AGENT ? call->caller.name : NULL), value_text(call->caller.name),
           value_id(profile), value_integer(said->order), value_text(said->schedule));
}

int uploads_begin(struct call *call)
{
    SCOPED(announcement) struct announcement said = {0};
    REQUIRE(call, read_announcement(call, &said));
    if (!said.size)
        return call_refuse(call, 422, "%s is empty", said.name);
    const struct value *key =
        DB_VALUES(value_integer(call->caller.token), value_text(said.sha256), value_integer(said.size),
                  value_text(call->caller.role == FOR_AGENT ? call->caller.name : NULL));
    AUTO_FREE char *id = db_text(call->db,
                                 "UPDATE uploads SET touched = now() WHERE owner = ?1 AND sha256 = ?2 AND size = ?3 "
                                 "AND refusal IS NULL RETURNING id",
                                 key);
    if (id)
        return tell_state(call, id);

    int64_t known = db_integer(
        call->db, "SELECT id FROM profiles WHERE sha256 = ?2 AND bytes = ?3 AND (?4 IS NULL OR agent = ?4)", key);
    int refusal = known ? 0 : check_room(call, said.size);
    if (refusal)
        return refusal;
    make_way(call);
    id = hub_random_text(32);
    insert(call, id, &said, known);
    if (call->caller.role != FOR_AGENT)
        call_audit(call, "upload", "%s", text_basename(said.name));
    return tell_state(call, id);
}

int uploads_take_part(struct call *call)
{
    struct upload upload = {0};
    const struct buffer *part = &call->request->body;
    int64_t offset = -1;
    int refusal = find(call, call_capture(call, "id"), &upload);
    if (refusal)
        return refusal;
    REQUIRE(call, argument_integer("offset", call_parameter(call, "offset"), 0, upload.size, &offset));
    if (offset < 0)
        return call_refuse(call, 400, "offset is missing");
    if ((int64_t)part->size > upload.size - offset)
        return call_refuse(call, 413, "this part ends behind the %" PRId64 " bytes that were announced", upload.size);
    if (offset != upload.offset || !part->size)
        return tell_own_state(call);

    AUTO_FREE char *path = upload_path(call->hub, upload.id);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    int errnum = fd < 0 || lseek(fd, offset, SEEK_SET) < 0 ? errno : file_write_all(fd, part->data, part->size);
    if (errnum)
        return call_fail(call, 507, file_write_error(errnum, path));
    call->hub->counts.received_bytes += (int64_t)part->size;
    return tell_own_state(call);
}

int uploads_finish(struct call *call)
{
    struct upload upload = {0};
    int refusal = find(call, call_capture(call, "id"), &upload);
    if (refusal)
        return refusal;
    if (upload.profile || upload.offset < upload.size)
        return tell_own_state(call);
    if (!intake_is_busy(call->hub, upload.id) && task_queue_is_full(call->hub->tasks))
        return call_refuse(call, 503, "the hub has too much to examine; ask again later");
    intake_await(call, upload.id, tell_own_state);
    return ANSWER_LATER;
}

int uploads_give_up(struct call *call)
{
    struct upload upload = {0};
    const char *id = call_capture(call, "id");
    if (find(call, id, &upload) == 404)
        return 404;
    if (intake_is_busy(call->hub, id))
        return call_refuse(call, 409, "the upload is being examined; delete its profile afterwards");
    upload_remove(call->hub, id);
    return 204;
}
