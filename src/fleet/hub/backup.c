// A copy of a hub's data that is whole although the hub goes on. The index is copied first, in one transaction, and
// takes its name last, when the folder has every recording that it lists.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "fleet/hub/state.h"
#include "net/folder.h"

// A file that takes its name only when it is on the disk.
struct draft {
    char *path, *temporary;
    int fd;
};

static struct error *draft_init(struct draft *draft, const char *folder, const char *name)
{
    draft->path = xasprintf("%s/%s", folder, name);
    AUTO_FREE char *around = xstrdup(draft->path);
    int errnum = folder_make(dirname(around), 0700);
    return errnum ? file_write_error(errnum, draft->path)
                  : file_create_beside(draft->path, &draft->fd, &draft->temporary);
}

static void draft_deinit(struct draft *draft)
{
    if (draft->temporary) {
        unlink(draft->temporary);
        close(draft->fd);
    }
    free(draft->temporary);
    free(draft->path);
}

static struct error *draft_commit(const struct draft *draft)
{
    int errnum =
        fsync(draft->fd) == 0 && rename(draft->temporary, draft->path) == 0 ? folder_sync_around(draft->path) : errno;
    return errnum ? file_write_error(errnum, draft->path) : NULL;
}

struct fetch {
    struct loop *loop;
    struct error *err;
};

static void fetched(void *context, struct error *err, const char *location)
{
    (void)location;
    struct fetch *fetch = context;
    fetch->err = err;
    loop_quit(fetch->loop);
}

// Objects never change, so one that is there already is right.
static struct error *copy_recording(struct hub *hub, const char *recordings, const char *object, int64_t size)
{
    AUTO_FREE char *path = xasprintf("%s/%s", recordings, object);
    struct stat file;
    if (stat(path, &file) == 0 && file.st_size == size)
        return NULL;
    SCOPED(draft) struct draft draft = {0};
    TRY(draft_init(&draft, recordings, object));
    struct fetch fetch = {hub->loop};
    struct transfer *transfer = store_get(hub->store, hub->loop, object, draft.fd, fetched, &fetch);
    loop_run(hub->loop);
    transfer_destroy(transfer);
    return fetch.err ? fetch.err : draft_commit(&draft);
}

static struct error *copy_recordings(struct hub *hub, struct db *copy, const char *recordings)
{
    TRY(hub_check_store(hub));
    db_begin(copy, DB_DURABLE);
    SCOPED(rows) struct rows rows = DB_ROWS(copy, "SELECT id, object, bytes FROM profiles");
    while (rows_next(&rows)) {
        int64_t id = rows_integer(&rows, 0);
        AUTO(error) struct error *err = copy_recording(hub, recordings, rows_text(&rows, 1), rows_integer(&rows, 2));
        if (err && err->errnum != ENOENT)
            return error_wrap(STEAL(err), "cannot copy profile %" PRId64, id);
        if (err && DB_INTEGER(hub->db, "SELECT id FROM profiles WHERE id = ?", value_integer(id)))
            return error_hint(error_wrap(STEAL(err), "the store has lost profile %" PRId64, id),
                              "restore its recording, or delete the profile");
        if (err) // it was deleted meanwhile
            DB_RUN(copy, "DELETE FROM profiles WHERE id = ?", value_integer(id));
    }
    db_set(copy, "store", value_none());
    DB_RUN(copy, "DELETE FROM discards");
    return db_commit(hub->db);
}

static struct error *copy_certificate(const struct hub *hub, const char *folder)
{
    AUTO_FREE char *from = hub_path(hub, HUB_CERTIFICATE);
    SCOPED(buffer) struct buffer text = {0};
    int errnum = file_read_whole(from, 1 << 20, &text);
    if (errnum)
        return errnum == ENOENT ? NULL : error_errno(ERROR_UNREACHABLE, errnum, "cannot read %s", from);
    SCOPED(draft) struct draft draft = {0};
    TRY(draft_init(&draft, folder, HUB_CERTIFICATE));
    errnum = file_write_all(draft.fd, text.data, text.size);
    return errnum ? file_write_error(errnum, draft.path) : draft_commit(&draft);
}

// What was deleted since the last backup goes from this one too.
static struct error *list_outdated(const char *index, struct db *copy, struct fields *out)
{
    AUTO(db) struct db *earlier = NULL;
    if (access(index, F_OK) != 0)
        return NULL;
    TRY(db_open(index, &earlier));
    struct rows rows = DB_ROWS(earlier, "SELECT id, object FROM profiles");
    while (rows_next(&rows))
        if (!DB_INTEGER(copy, "SELECT id FROM profiles WHERE id = ? AND object = ?",
                        value_integer(rows_integer(&rows, 0)), value_text(rows_text(&rows, 1))))
            fields_add(out, "object", "%s", rows_text(&rows, 1));
    rows_deinit(&rows);
    return db_commit(earlier);
}

struct error *hub_back_up(struct hub *hub, const char *folder, bool only_index)
{
    AUTO_FREE char *lock = xasprintf("%s/" HUB_LOCK, folder), *recordings = xasprintf("%s/" HUB_RECORDINGS, folder);
    if (file_same(folder, hub->folder) || access(lock, F_OK) == 0)
        return error_hint(error_create(ERROR_INPUT, "%s is a hub's own data, which a backup would replace", folder),
                          "name another folder");
    if (only_index && access(recordings, F_OK) == 0)
        return error_hint(error_create(ERROR_INPUT, "%s has a whole backup, which a newer index would not fit", folder),
                          "name another folder, or leave out --only-index");
    SCOPED(draft) struct draft index = {0};
    TRY(draft_init(&index, folder, HUB_INDEX));
    AUTO_FREE char *absolute = realpath(index.temporary, NULL); // never a `file:` URI
    DB_RUN(hub->db, "VACUUM INTO ?", value_text(absolute));
    TRY(db_commit(hub->db));
    if (only_index)
        return draft_commit(&index);

    SCOPED(fields) struct fields outdated = {0};
    {
        AUTO(db) struct db *copy = NULL;
        TRY(db_open(index.temporary, &copy));
        TRY(copy_recordings(hub, copy, recordings));
        TRY(list_outdated(index.path, copy, &outdated));
        TRY(db_commit(copy));
    }
    TRY(copy_certificate(hub, folder));
    TRY(draft_commit(&index));
    array_each (object, &outdated.pairs) {
        AUTO_FREE char *path = xasprintf("%s/%s", recordings, object->value);
        unlink(path);
    }
    return NULL;
}
