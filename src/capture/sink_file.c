#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/sink.h"
#include "formats/nettrace.h"

struct file_sink {
    struct sink sink;
    struct messenger messenger;
    char *path;
    char *temporary; // until it is published
    int fd;
    bool is_draft;
};

char *sink_dated_name(const char *path, int64_t unix_ns)
{
    const char *base = text_basename(path);
    const char *dot = memrchr(base, '.', output_uncompressed_length(base));
    const char *extension = dot && dot != base ? dot : base + output_uncompressed_length(base);
    char stamp[32];
    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&(time_t){unix_ns / NS_PER_SECOND}, &(struct tm){0}));

    char *name = xasprintf("%.*s.%s%s", (int)(extension - path), path, stamp, extension);
    for (int copy = 2; lstat(name, &(struct stat){0}) == 0; copy++) {
        free(name);
        name = xasprintf("%.*s.%s-%d%s", (int)(extension - path), path, stamp, copy, extension);
    }
    return name;
}

struct error *sink_set_aside(const char *path, const struct messenger *messenger)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return NULL;
    AUTO_FREE char *name = sink_dated_name(path, status.st_mtime * NS_PER_SECOND);
    if (rename(path, name) < 0)
        return error_hint(error_errno(ERROR_INPUT, errno, "cannot move the earlier %s out of the way", path),
                          "choose another name with --output");
    messenger_say(messenger, MESSAGE_NOTE, "the earlier %s is now %s", path, name);
    return NULL;
}

// The target may well write to the same disk, so we leave it more than our own ending needs.
static bool is_nearly_full(int fd)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) < 0 || !disk.f_blocks)
        return false;
    uint64_t reserve = MIN_OF((uint64_t)disk.f_blocks * disk.f_frsize / 4, 64 * (uint64_t)MIB);
    return (uint64_t)disk.f_bavail * disk.f_frsize < reserve;
}

// Returns 0 or an errno.
static int write_at(int fd, const char *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, data + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return errno;
        done += (size_t)MAX_OF(written, 0);
    }
    return 0;
}

struct error *sink_publish(struct sink *draft, bool replaces)
{
    struct file_sink *file = (struct file_sink *)draft;
    if (!replaces)
        TRY(sink_set_aside(file->path, &file->messenger));
    if (rename(file->temporary, file->path) < 0)
        return error_errno(ERROR_INPUT, errno, "cannot create %s", file->path);
    free(STEAL(file->temporary));
    return NULL;
}

// Readers stop at the end tag. So the new blocks and a new tag go behind the old one, and a write of a single byte,
// which cannot be torn, then makes them part of the file.
static struct error *file_write(struct sink *sink, struct buffer *blocks)
{
    struct file_sink *file = (struct file_sink *)sink;
    uint64_t old_tag = sink->size ? sink->size - 1 : 0;
    *buffer_reserve(blocks, 1) = NETTRACE_NULL;
    int errnum = write_at(file->fd, blocks->data + 1, blocks->size, old_tag + 1);
    if (errnum || (errnum = write_at(file->fd, blocks->data, 1, old_tag))) {
        (void)!ftruncate(file->fd, (off_t)sink->size);
        return file_write_error(errnum, file->path);
    }
    if (file->temporary && !file->is_draft)
        TRY(sink_publish(sink, false));
    sink->size = old_tag + blocks->size + 1;
    sink->nearly_full = is_nearly_full(file->fd);
    return NULL;
}

// A network file system may report a failed write only now.
static struct error *file_finish(struct sink *sink)
{
    struct file_sink *file = (struct file_sink *)sink;
    return file->fd >= 0 && close(file_steal(&file->fd)) < 0 ? file_write_error(errno, file->path) : NULL;
}

static void file_destroy(struct sink *sink)
{
    struct file_sink *file = (struct file_sink *)sink;
    file_close(&file->fd);
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->path);
    free(file);
}

struct error *sink_create_file(const char *path, const struct messenger *messenger, struct sink **out)
{
    int fd;
    char *temporary;
    TRY(file_create_beside(path, &fd, &temporary));
    struct file_sink *file = NEW(struct file_sink);
    *file = (struct file_sink){{file_write, file_finish, file_destroy}, *messenger, xstrdup(path), temporary, fd};
    *out = &file->sink;
    return NULL;
}

struct error *sink_create_draft(const char *path, const struct messenger *messenger, struct sink **out)
{
    TRY(sink_create_file(path, messenger, out));
    ((struct file_sink *)*out)->is_draft = true;
    return NULL;
}

int sink_descriptor(const struct sink *file)
{
    return ((const struct file_sink *)file)->fd;
}
