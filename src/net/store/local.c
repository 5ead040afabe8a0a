// A folder as a store. Files are copied a few megabytes to each turn of the loop.
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/folder.h"
#include "net/store/transfer.h"

struct local_store {
    struct store store;
    const char *path, *staging_path;
};

static struct local_store *store_of(const struct transfer *transfer)
{
    return (struct local_store *)transfer->store;
}

static char *path_of(const struct transfer *transfer)
{
    const char *folder = store_of(transfer)->path;
    return xasprintf("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", transfer->name);
}

static bool remove_temporary(struct transfer *transfer)
{
    if (transfer->temporary)
        unlink(transfer->temporary);
    free(STEAL(transfer->temporary));
    file_close(&transfer->stored_fd);
    return false;
}

static transfer_step begin_put;

static struct error *end_put(struct transfer *transfer)
{
    AUTO_FREE char *path = path_of(transfer);
    if (fsync(transfer->stored_fd) != 0)
        return file_write_error(errno, path);
    int errnum = rename(transfer->temporary, path) == 0 ? folder_sync_around(path) : errno;
    if (errnum == EXDEV) { // a move to another file system is a copy, which then needs a temporary of its own there
        store_of(transfer)->staging_path = NULL;
        remove_temporary(transfer);
        transfer_continue(transfer, begin_put);
        return NULL;
    }
    if (errnum)
        return file_write_error(errnum, path);
    free(STEAL(transfer->temporary));
    return transfer_succeed(transfer, STEAL(path));
}

static ssize_t copy_some(struct transfer *transfer, int from, int to)
{
    ssize_t size = sendfile(to, from, &(off_t){(off_t)transfer->offset}, transfer->store->part_bytes);
    transfer->offset += (uint64_t)MAX_OF(size, 0);
    return size;
}

static struct error *put_some(struct transfer *transfer)
{
    ssize_t size = copy_some(transfer, transfer->fd, transfer->stored_fd);
    if (size < 0)
        return file_write_error(errno, transfer->name);
    // Each piece goes to the disk while the next is copied, so that the closing fsync holds up the loop only briefly.
    sync_file_range(transfer->stored_fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
    transfer_continue(transfer, size ? put_some : end_put);
    return NULL;
}

static struct error *make_folder_for(const char *path)
{
    AUTO_FREE char *copy = xstrdup(path);
    const char *folder = dirname(copy);
    int errnum = folder_make(folder, 0755);
    return errnum ? error_errno(ERROR_UNREACHABLE, errnum, "cannot make the folder %s", folder) : NULL;
}

static struct error *begin_put(struct transfer *transfer)
{
    const char *staging_path = store_of(transfer)->staging_path;
    AUTO_FREE char *path = path_of(transfer);
    AUTO_FREE char *staged = staging_path ? xasprintf("%s/%s", staging_path, text_basename(path)) : xstrdup(path);
    TRY(make_folder_for(path));
    TRY(make_folder_for(staged));
    TRY(file_create_beside(staged, &transfer->stored_fd, &transfer->temporary));
    transfer->offset = 0;
    return put_some(transfer);
}

static struct error *get_some(struct transfer *transfer)
{
    ssize_t size = copy_some(transfer, transfer->stored_fd, transfer->fd);
    if (size < 0)
        return error_errno(ERROR_PARTIAL, errno, "cannot copy %s", transfer->name);
    if (!size)
        return transfer_succeed(transfer, NULL);
    transfer_continue(transfer, get_some);
    return NULL;
}

static struct error *begin_get(struct transfer *transfer)
{
    AUTO_FREE char *path = path_of(transfer);
    transfer->stored_fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return transfer->stored_fd < 0 ? error_errno(ERROR_UNREACHABLE, errno, "cannot open %s", path) : get_some(transfer);
}

static struct error *remove_file(struct transfer *transfer)
{
    AUTO_FREE char *path = path_of(transfer);
    if (unlink(path) != 0 && errno != ENOENT)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot remove %s", path);
    return transfer_succeed(transfer, NULL);
}

struct error *store_open_folder(const struct folder_settings *settings, struct store **out)
{
    static const struct store_kind kind = {begin_put, begin_get, remove_file, .clean_up = remove_temporary};
    if (!is_given(settings->path))
        return error_create(ERROR_INPUT, "the folder has no path");
    struct local_store *local = store_create(sizeof *local, &kind, NULL, 4 * MIB);
    local->path = store_keep(&local->store, settings->path);
    local->staging_path = store_keep(&local->store, settings->staging_path);
    *out = &local->store;
    return NULL;
}
