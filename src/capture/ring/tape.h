// A trace file that events of other streams are copied into.
#pragma once
#include "base/array.h"
#include "capture/sink.h"
#include "formats/nettrace_writer.h"

// The caller sets `file`, which the tape takes over, and zeroes the rest.
struct tape {
    struct sink *file;
    struct nettrace_writer *writer; // once it has begun
    int64_t start_ns;               // its time 0, in the time of the stream that it is fed from
    ARRAY(uint32_t) type_ids;       // by that stream's index; 0 so far
    struct error *failure;          // the first, until it is returned
    bool is_broken;
};

void tape_deinit(struct tape *tape);

// `header` is that of the stream.
void tape_begin(struct tape *tape, const struct stream_header *header, int64_t start_ns);

// From now on it is fed from another stream, in whose time the former one began at `former_start_ns`.
void tape_change_stream(struct tape *tape, int64_t former_start_ns);

void tape_add(struct tape *tape, const struct event *event);

// Writes out all that has been added.
struct error *tape_flush(struct tape *tape);
