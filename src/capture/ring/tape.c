#include "capture/ring/tape.h"

#include "base/units.h"

enum { WRITE_BYTES = 256 * KIB };

void tape_deinit(struct tape *tape)
{
    sink_destroy(tape->file);
    nettrace_writer_destroy(tape->writer);
    array_deinit(&tape->type_ids);
    error_destroy(tape->failure);
}

// A header has the wall clock only to the millisecond.
void tape_begin(struct tape *tape, const struct stream_header *header, int64_t start_ns)
{
    struct stream_header moved = *header;
    tape->start_ns = start_ns - start_ns % NS_PER_MS;
    moved.start_ticks += tape->start_ns;
    moved.start_unix_ns += tape->start_ns;
    tape->writer = nettrace_writer_create();
    nettrace_writer_begin(tape->writer, &moved);
}

void tape_change_stream(struct tape *tape, int64_t former_start_ns)
{
    tape->start_ns += former_start_ns;
    tape->type_ids.count = 0;
}

static void pass_on(struct tape *tape, size_t minimum)
{
    struct buffer *blocks = nettrace_writer_output(tape->writer);
    if (blocks->size < minimum)
        return;
    if (!tape->is_broken)
        tape->is_broken = (tape->failure = tape->file->write(tape->file, blocks)) != NULL;
    blocks->size = 0;
}

void tape_add(struct tape *tape, const struct event *event)
{
    uint32_t *type_id = array_at(&tape->type_ids, event->type->index);
    if (!*type_id)
        *type_id = nettrace_writer_define(tape->writer, event->type);
    struct event copy = *event;
    copy.stack = &(struct event_stack){event->stack->frames, event->stack->depth}; // its memo may be another tape's
    copy.time_ns -= tape->start_ns;
    nettrace_writer_event(tape->writer, *type_id, &copy);
    pass_on(tape, WRITE_BYTES);
}

struct error *tape_flush(struct tape *tape)
{
    if (tape->writer) {
        nettrace_writer_flush(tape->writer);
        pass_on(tape, 1);
    }
    return STEAL(tape->failure);
}
