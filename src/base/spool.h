// Records that are written now and read back later, in any number of lanes, within a fixed amount of memory.
//
// What does not fit goes to a temporary file without a name. A zeroed spool is empty and ready. Failure is sticky, and
// spool_check returns it.
#pragma once
#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

struct spool_extent {
    uint64_t offset, size;
};

struct spool_lane {
    ARRAY(struct spool_extent) spilled;
    struct buffer held;
};

struct spool {
    ARRAY(struct spool_lane) lanes;
    size_t held;
    uint64_t file_size; // the file exists if this is not 0
    int fd;
    struct error *failure;
};

void spool_deinit(struct spool *spool);
void spool_add(struct spool *spool, size_t lane, const void *record, size_t size);

// Hands over the first failure to write or read, if there was one.
struct error *spool_check(struct spool *spool);

// Reads one lane from its start: `{.spool = spool, .lane = lane}`.
struct spool_reader {
    struct spool *spool;
    size_t lane, extent;
    struct buffer loaded;
    struct cursor bytes;
};

void spool_reader_deinit(struct spool_reader *reader);

// A cursor at the next record, which is whole; the caller moves it past that record. NULL after the last.
struct cursor *spool_reader_next(struct spool_reader *reader);
