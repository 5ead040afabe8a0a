#include "capture/ring/cut.h"

#include <errno.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/ring/heirlooms.h"
#include "decode/layouts.h"
#include "formats/nettrace_parser.h"

enum { READ_BYTES = 32 * KIB }; // which is also how near to its offset a part begins, give or take a block

struct cut {
    struct sink *from;
    struct cut_point point;
    uint64_t offset; // of what has been read
    struct nettrace_parser *parser;
    struct stream_header header;
    struct arena arena;
    struct heirlooms heirlooms;
    int64_t skipped_ns; // the time of the last event before the part
    uint64_t lasting_bytes;
    struct tape tape;
};

static void on_header(void *context, const struct stream_header *header)
{
    ((struct cut *)context)->header = *header;
}

static void on_type(void *context, struct event_type *type)
{
    layouts_describe(type, &((struct cut *)context)->arena);
}

static void begin(struct cut *cut)
{
    tape_begin(&cut->tape, &cut->header, MAX_OF(cut->point.time_ns, cut->skipped_ns));
    cut->lasting_bytes += heirlooms_write(&cut->heirlooms, cut->tape.writer);
}

static void on_event(void *context, const struct event *event)
{
    struct cut *cut = context;
    bool is_behind = nettrace_parser_progress(cut->parser)->whole_bytes >= cut->point.offset;
    if (!cut->tape.writer && event->time_ns >= cut->point.time_ns && is_behind)
        begin(cut);
    if (cut->tape.writer) {
        tape_add(&cut->tape, event);
        cut->lasting_bytes +=
            event->type->known != EVENT_THREAD_TIMES && heirlooms_want(event->type) ? event->payload_size : 0;
    } else {
        heirlooms_add(&cut->heirlooms, event);
        cut->skipped_ns = event->time_ns;
    }
}

static void on_lost(void *context, uint64_t count)
{
    struct cut *cut = context;
    if (cut->tape.writer)
        nettrace_writer_lost(cut->tape.writer, count);
}

struct cut *cut_create(struct sink *from, struct cut_point point, struct sink *to)
{
    struct cut *cut = NEW(struct cut);
    *cut = (struct cut){from, point, .tape = {to}};
    cut->parser = nettrace_parser_create(&(struct event_sink){cut, on_header, on_type, on_event, on_lost});
    return cut;
}

void cut_destroy(struct cut *cut)
{
    if (!cut)
        return;
    nettrace_parser_destroy(cut->parser);
    arena_deinit(&cut->arena);
    heirlooms_deinit(&cut->heirlooms);
    tape_deinit(&cut->tape);
    free(cut);
}

struct error *cut_advance(struct cut *cut, uint64_t bytes, bool *out_is_done, struct tape *out)
{
    uint64_t end = cut->from->size - 1; // the end tag's place, where the next block will begin
    for (uint64_t limit = cut->offset + MIN_OF(bytes, end - cut->offset); cut->offset < limit;) {
        char piece[READ_BYTES];
        ssize_t size =
            pread(sink_descriptor(cut->from), piece, MIN_OF(sizeof piece, limit - cut->offset), (off_t)cut->offset);
        if (size <= 0)
            return error_errno(ERROR_PARTIAL, size ? errno : EIO, "cannot read the recording back");
        cut->offset += (uint64_t)size;
        TRY(nettrace_parser_feed(cut->parser, piece, (size_t)size));
    }
    *out_is_done = cut->offset == end;
    if (*out_is_done && !cut->tape.writer)
        begin(cut);
    TRY(tape_flush(&cut->tape));
    if (*out_is_done) {
        *out = cut->tape;
        cut->tape = (struct tape){0};
    }
    return NULL;
}

uint64_t cut_lasting_bytes(const struct cut *cut)
{
    return cut->lasting_bytes;
}
