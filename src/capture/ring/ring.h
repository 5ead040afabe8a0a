// The flight recorder: a sink whose file keeps only the latest part of a recording, and is a whole trace at every
// moment.
//
// Events are appended as to any file. When that has grown too long, its latest part is copied into a new file, a piece
// with each write, and the new file then takes the old one's name and place. So the disk holds at most two of them.
#pragma once
#include "capture/sink.h"

// Either may be 0, for no limit. Until the end, the file holds up to twice `last_ns`.
struct ring_limits {
    int64_t last_ns, max_bytes;
};

// As sink_create_file. When the sink finishes, the file is cut to the limits.
struct error *ring_create(const char *path, struct ring_limits limits, const struct messenger *messenger,
                          struct sink **out);

// `last_ns` now counts back from this time of the recording, and all that follows is kept too.
void ring_hold(struct sink *sink, int64_t time_ns);

// Writes what it holds to another file, cut to the limits. Blocks.
struct error *ring_save(struct sink *sink, const char *path);

// The length of what the file holds.
int64_t ring_span_ns(const struct sink *sink);
