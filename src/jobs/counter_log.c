#include "jobs/counter_log.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/sink.h"

struct counter_log {
    const struct counter_layout *layout;
    struct messenger messenger;
    char *path;
    char *temporary; // until the first flush
    int fd;
    bool is_stream, is_broken;
    off_t size; // without the tail
    struct buffer pending;
    uint64_t rows, written_rows;
};

struct error *counter_log_create(const char *path, enum counter_format format, const struct messenger *messenger,
                                 struct counter_log **out)
{
    AUTO(counter_log) struct counter_log *log = NEW(struct counter_log);
    *log = (struct counter_log){&counter_layouts[format], *messenger, .fd = -1, .is_stream = file_is_stream(path)};
    bool is_complete = log->is_stream || text_has_extension(path, log->layout->extension);
    log->path = xasprintf("%s%s", path, is_complete ? "" : log->layout->extension);
    TRY(log->is_stream ? file_open_stream(path, &log->fd) : file_create_beside(log->path, &log->fd, &log->temporary));
    *out = STEAL(log);
    return NULL;
}

void counter_log_destroy(struct counter_log *log)
{
    if (!log)
        return;
    file_close(&log->fd);
    if (log->temporary)
        unlink(log->temporary);
    free(log->temporary);
    free(log->path);
    buffer_deinit(&log->pending);
    free(log);
}

void counter_log_begin(struct counter_log *log, const char *process)
{
    log->layout->put_head(&log->pending, process, clock_unix_ns());
}

void counter_log_add(struct counter_log *log, const struct reading *reading)
{
    if (!reading->lacks_value && !log->is_broken)
        log->layout->put_row(&log->pending, reading, log->rows++ == 0);
}

static struct error *publish(struct counter_log *log)
{
    TRY(sink_set_aside(log->path, &log->messenger));
    if (rename(log->temporary, log->path) < 0)
        return error_errno(ERROR_INPUT, errno, "cannot create %s", log->path);
    free(STEAL(log->temporary));
    return NULL;
}

static int write_pending(struct counter_log *log)
{
    if (log->is_stream)
        return file_write_all(log->fd, log->pending.data, log->pending.size);
    const char *tail = log->layout->tail;
    buffer_puts(&log->pending, tail);
    lseek(log->fd, log->size, SEEK_SET);
    int errnum = file_write_all(log->fd, log->pending.data, log->pending.size);
    log->pending.size -= strlen(tail);
    if (errnum) { // the old tail's room is still the file's, however full the disk
        (void)!pwrite(log->fd, tail, strlen(tail), log->size);
        (void)!ftruncate(log->fd, log->size + (off_t)strlen(tail));
    }
    return errnum;
}

struct error *counter_log_flush(struct counter_log *log)
{
    if (!log->pending.size || log->is_broken)
        return NULL;
    int errnum = write_pending(log);
    struct error *err = errnum ? file_write_error(errnum, log->path) : log->temporary ? publish(log) : NULL;
    log->is_broken = err;
    if (!err) {
        log->size += (off_t)log->pending.size;
        log->written_rows = log->rows;
    }
    log->pending.size = 0;
    return err;
}

struct error *counter_log_finish(struct counter_log *log)
{
    if (log->is_stream && log->size)
        buffer_puts(&log->pending, log->layout->tail);
    return counter_log_flush(log);
}

const char *counter_log_path(const struct counter_log *log)
{
    return log->path;
}

uint64_t counter_log_rows(const struct counter_log *log)
{
    return log->written_rows;
}
