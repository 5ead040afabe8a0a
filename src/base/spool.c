#include "base/spool.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

enum { MEMORY_LIMIT = 4 * 1024 * 1024 };

void spool_deinit(struct spool *spool)
{
    array_each (lane, &spool->lanes) {
        array_deinit(&lane->spilled);
        buffer_deinit(&lane->held);
    }
    array_deinit(&spool->lanes);
    if (spool->file_size)
        file_close(&spool->fd);
    error_destroy(spool->failure);
    *spool = (struct spool){0};
}

static struct error *spill_lane(struct spool *spool, struct spool_lane *lane)
{
    if (!spool->file_size)
        TRY(file_create_unlinked(&spool->fd));
    *array_push(&lane->spilled) = (struct spool_extent){spool->file_size, lane->held.size};
    spool->file_size += lane->held.size;
    int errnum = file_write_all(spool->fd, lane->held.data, lane->held.size);
    return errnum ? error_hint(file_write_error(errnum, "a temporary file"), "set TMPDIR to a folder with more room")
                  : NULL;
}

void spool_add(struct spool *spool, size_t lane, const void *record, size_t size)
{
    buffer_put(&array_at(&spool->lanes, lane)->held, record, size);
    spool->held += size;
    if (spool->held < MEMORY_LIMIT)
        return;
    array_each (each, &spool->lanes) {
        if (each->held.size && !spool->failure)
            spool->failure = spill_lane(spool, each);
        buffer_deinit(&each->held);
    }
    spool->held = 0;
}

struct error *spool_check(struct spool *spool)
{
    return STEAL(spool->failure);
}

void spool_reader_deinit(struct spool_reader *reader)
{
    buffer_deinit(&reader->loaded);
}

struct cursor *spool_reader_next(struct spool_reader *reader)
{
    struct spool *spool = reader->spool;
    while (!cursor_left(&reader->bytes)) {
        if (spool->failure || reader->lane >= spool->lanes.count)
            return NULL;
        const struct spool_lane *lane = &spool->lanes.items[reader->lane];
        if (reader->extent > lane->spilled.count)
            return NULL;
        if (reader->extent++ == lane->spilled.count) {
            reader->bytes = cursor_over(lane->held.data, lane->held.size);
            continue;
        }
        struct spool_extent extent = lane->spilled.items[reader->extent - 1];
        char *to = buffer_reserve(&reader->loaded, extent.size);
        ssize_t size = pread(spool->fd, to, extent.size, (off_t)extent.offset);
        if (size == (ssize_t)extent.size)
            reader->bytes = cursor_over(to, extent.size);
        else
            spool->failure = error_errno(ERROR_PARTIAL, size < 0 ? errno : EIO, "cannot read a temporary file");
    }
    return &reader->bytes;
}
