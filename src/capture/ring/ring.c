#include "capture/ring/ring.h"

#include "base/units.h"
#include "capture/own.h"
#include "capture/ring/cut.h"
#include "capture/ring/heirlooms.h"
#include "decode/layouts.h"
#include "formats/nettrace_parser.h"

#define SHORTEST_SLACK_NS NS_PER_SECOND

enum {
    CUT_BYTES_PER_WRITE = 8 * MIB, // far more than a write brings, and quick enough not to hold up the loop
    FEWEST_EVENT_BYTES = 256 * KIB,
};

struct ring {
    struct sink sink;
    char *path;
    struct ring_limits limits;
    struct messenger messenger;
    struct nettrace_parser *parser; // of the recorder's stream, in whose time the rest is
    struct arena arena;
    struct tape tape;
    struct cut *cut; // while the next tape is made
    int64_t latest_ns, held_ns;
    uint64_t lasting_bytes;
    bool warned_of_names, is_finished;
};

static void on_header(void *context, const struct stream_header *header)
{
    tape_begin(&((struct ring *)context)->tape, header, 0);
}

static void on_type(void *context, struct event_type *type)
{
    layouts_describe(type, &((struct ring *)context)->arena);
}

static void on_event(void *context, const struct event *event)
{
    struct ring *ring = context;
    ring->latest_ns = event->time_ns;
    if (event->type->known != EVENT_THREAD_TIMES && heirlooms_want(event->type))
        ring->lasting_bytes += event->payload_size;
    tape_add(&ring->tape, event);
}

static void on_lost(void *context, uint64_t count)
{
    nettrace_writer_lost(((struct ring *)context)->tape.writer, count);
}

// What --max-size leaves for events. Without their names they would be of no use, so those may break the limit.
static uint64_t room_for_events(const struct ring *ring)
{
    uint64_t limit = (uint64_t)ring->limits.max_bytes, taken = ring->lasting_bytes + ring->lasting_bytes / 16;
    return MAX_OF(limit - MIN_OF(limit, taken), MIN_OF(limit, (uint64_t)FEWEST_EVENT_BYTES));
}

static uint64_t event_bytes(const struct ring *ring)
{
    return ring->tape.file->size - MIN_OF(ring->tape.file->size, ring->lasting_bytes);
}

// `share` is of the room for events.
static struct cut_point find_point(const struct ring *ring, double share)
{
    struct cut_point point = {0};
    uint64_t kept_bytes = (uint64_t)((double)room_for_events(ring) * share);
    if (ring->limits.last_ns)
        point.time_ns = (ring->held_ns ? ring->held_ns : ring->latest_ns) - ring->limits.last_ns - ring->tape.start_ns;
    if (ring->limits.max_bytes && event_bytes(ring) > kept_bytes)
        point.offset = ring->tape.file->size - kept_bytes;
    point.time_ns = MAX_OF(point.time_ns, 0);
    return point;
}

static struct error *begin_cut(struct ring *ring, const char *path, struct cut_point point, struct cut **out)
{
    struct sink *draft;
    TRY(sink_create_draft(path, &ring->messenger, &draft));
    *out = cut_create(ring->tape.file, point, draft);
    return NULL;
}

static struct error *continue_cut(struct ring *ring, uint64_t bytes)
{
    bool is_done = false;
    SCOPED(tape) struct tape next = {0};
    TRY(cut_advance(ring->cut, bytes, &is_done, &next));
    if (!is_done)
        return NULL;
    TRY(sink_publish(next.file, true));
    ring->lasting_bytes = cut_lasting_bytes(ring->cut);
    cut_destroy(STEAL(ring->cut));
    tape_change_stream(&next, ring->tape.start_ns);
    struct tape former = ring->tape;
    ring->tape = next;
    next = former;
    return NULL;
}

static bool is_due(const struct ring *ring)
{
    struct cut_point point = find_point(ring, 0.9);
    return point.offset || (point.time_ns >= MAX_OF(ring->limits.last_ns, SHORTEST_SLACK_NS) && !ring->held_ns);
}

static void warn_of_names(struct ring *ring)
{
    uint64_t limit = (uint64_t)ring->limits.max_bytes;
    if (!limit || ring->warned_of_names || ring->lasting_bytes + room_for_events(ring) <= limit)
        return;
    ring->warned_of_names = true;
    messenger_say(&ring->messenger, MESSAGE_WARNING,
                  "the names of the process's methods leave no room within --max-size, so the file keeps them and "
                  "the latest %s of events; a few MB more would do",
                  format_size((int64_t)room_for_events(ring)).text);
}

static struct error *append(struct ring *ring, const struct buffer *blocks)
{
    TRY(nettrace_parser_feed(ring->parser, blocks->data, blocks->size));
    TRY(tape_flush(&ring->tape));
    warn_of_names(ring);
    if (!ring->cut && ring->tape.file->size && is_due(ring))
        TRY(begin_cut(ring, ring->path, find_point(ring, 0.6), &ring->cut));
    return ring->cut ? continue_cut(ring, CUT_BYTES_PER_WRITE) : NULL;
}

static struct error *ring_write(struct sink *sink, struct buffer *blocks)
{
    struct ring *ring = (struct ring *)sink;
    struct error *err = append(ring, blocks);
    sink->size = ring->tape.file->size;
    sink->nearly_full = ring->tape.file->nearly_full;
    return err;
}

static struct error *trim(struct ring *ring)
{
    struct cut_point point = find_point(ring, 1);
    if (!point.time_ns && !point.offset)
        return NULL;
    TRY(begin_cut(ring, ring->path, point, &ring->cut));
    return continue_cut(ring, UINT64_MAX);
}

// A file that cannot be cut is only longer than was asked for.
static struct error *ring_finish(struct sink *sink)
{
    struct ring *ring = (struct ring *)sink;
    if (ring->is_finished)
        return NULL;
    ring->is_finished = true;
    cut_destroy(STEAL(ring->cut));
    AUTO(error) struct error *err = trim(ring);
    if (err)
        messenger_say(&ring->messenger, MESSAGE_WARNING, "the trace keeps more than was asked for: %s", err->message);
    cut_destroy(STEAL(ring->cut));
    sink->size = ring->tape.file->size;
    return ring->tape.file->finish(ring->tape.file);
}

static void ring_destroy(struct sink *sink)
{
    struct ring *ring = (struct ring *)sink;
    cut_destroy(ring->cut);
    tape_deinit(&ring->tape);
    nettrace_parser_destroy(ring->parser);
    arena_deinit(&ring->arena);
    free(ring->path);
    free(ring);
}

struct error *ring_create(const char *path, struct ring_limits limits, const struct messenger *messenger,
                          struct sink **out)
{
    struct sink *file;
    TRY(sink_create_file(path, messenger, &file));
    struct ring *ring = NEW(struct ring);
    *ring = (struct ring){{ring_write, ring_finish, ring_destroy}, xstrdup(path), limits, *messenger, .tape = {file}};
    ring->parser = nettrace_parser_create(&(struct event_sink){ring, on_header, on_type, on_event, on_lost});
    *out = &ring->sink;
    return NULL;
}

void ring_hold(struct sink *sink, int64_t time_ns)
{
    ((struct ring *)sink)->held_ns = MAX_OF(time_ns, 1);
}

int64_t ring_span_ns(const struct sink *sink)
{
    const struct ring *ring = (const struct ring *)sink;
    return ring->latest_ns - ring->tape.start_ns;
}

struct error *ring_save(struct sink *sink, const char *path)
{
    struct ring *ring = (struct ring *)sink;
    if (!sink->size || ring->is_finished)
        return error_create(ERROR_PARTIAL, "nothing is being recorded");
    bool is_done;
    AUTO(cut) struct cut *cut = NULL;
    SCOPED(tape) struct tape copy = {0};
    TRY(begin_cut(ring, path, find_point(ring, 1), &cut));
    TRY(cut_advance(cut, UINT64_MAX, &is_done, &copy));
    own_end_copy(copy.writer, ring_span_ns(sink) - copy.start_ns);
    TRY(tape_flush(&copy));
    TRY(copy.file->finish(copy.file));
    return sink_publish(copy.file, false);
}
