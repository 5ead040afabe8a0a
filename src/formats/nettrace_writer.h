// Writes events as nettrace 4, into memory, in the one shape that every version of Microsoft's reader accepts: in time
// order, from a single capture thread, each marked as sorted. Sequence points come by volume, so neither our memory nor
// a reader's grows with the length of the stream.
#pragma once
#include "base/buffer.h"
#include "model/event.h"

struct nettrace_writer;
struct nettrace_writer *nettrace_writer_create(void);
void nettrace_writer_destroy(struct nettrace_writer *writer);
DEFINE_AUTO(nettrace_writer)

// Comes once, before the first event. The clock is written in nanoseconds, whatever `ticks_per_second` says.
void nettrace_writer_begin(struct nettrace_writer *writer, const struct stream_header *header);

// Returns the id for events of this type, which is never 0. Equal types get equal ids. A type without a `definition`
// is written from its other members, and its fields must be scalars or strings.
uint32_t nettrace_writer_define(struct nettrace_writer *writer, const struct event_type *type);

// Ignores `event->type`, and uses the memo of its stack. An event that is older than the last gets the last one's time.
void nettrace_writer_event(struct nettrace_writer *writer, uint32_t type_id, const struct event *event);

// Leaves a gap in the numbers before the next event, which is how readers learn of a loss.
void nettrace_writer_lost(struct nettrace_writer *writer, uint64_t count);

// Makes whole blocks of all that is pending.
void nettrace_writer_flush(struct nettrace_writer *writer);

// The whole blocks so far, which the caller takes by setting `size` to 0. A stream ends with one NETTRACE_NULL.
struct buffer *nettrace_writer_output(struct nettrace_writer *writer);
