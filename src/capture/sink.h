// Where a recorder's bytes go. Each kind of sink embeds this struct first.
#pragma once
#include "base/buffer.h"
#include "base/loop.h"
#include "base/messenger.h"

struct sink {
    // Appends whole blocks, without waiting for anyone. May scribble behind their end.
    struct error *(*write)(struct sink *sink, struct buffer *blocks);
    // Ends the stream. Call it again until `backlog` is 0.
    struct error *(*finish)(struct sink *sink);
    void (*destroy)(struct sink *sink);

    uint64_t size;    // bytes that have arrived
    size_t backlog;   // bytes that wait for a slow reader
    bool nearly_full; // there is room to stop in good order, and not for much more
};

static inline void sink_destroy(struct sink *sink)
{
    if (sink)
        sink->destroy(sink);
}

// A file that is a valid trace at every moment. It appears at `path` with the first write, with mode 0600. A file that
// had the name is then renamed with its time, and `messenger` hears of it.
struct error *sink_create_file(const char *path, const struct messenger *messenger, struct sink **out);

// The same, but it has no name until sink_publish, and is removed without that.
struct error *sink_create_draft(const char *path, const struct messenger *messenger, struct sink **out);
struct error *sink_publish(struct sink *draft, bool replaces);

// Of a file or a draft, for reading it, until it has finished.
int sink_descriptor(const struct sink *file);

// A name that no file has, with that time before its extension. The caller frees it.
char *sink_dated_name(const char *path, int64_t unix_ns);

// Renames a file that holds anything, so that `path` is free: trace.nettrace becomes trace.20250301-123005.nettrace.
struct error *sink_set_aside(const char *path, const struct messenger *messenger);

// Standard output, a FIFO or a device.
struct error *sink_create_stream(struct loop *loop, const char *path, struct sink **out);
