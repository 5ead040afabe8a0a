#include "formats/nettrace_parser.h"

#include <inttypes.h>
#include <time.h>

#include "base/array.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/nettrace.h"
#include "formats/nettrace_types.h"

enum {
    NEWEST_VERSION = 5,
    TRACE_BODY_SIZE = 48,
    MAX_NAME_SIZE = 64,
    MAX_BLOCK_SIZE = 64 * 1024 * 1024, // the runtime's are about 100 KB
    LOOKAHEAD = 128,                   // holds the start of any object, up to its size
};

// Times stay within this, so that adding or subtracting a few cannot overflow.
#define MAX_TIME_NS (INT64_C(1) << 60)

struct nettrace_parser {
    struct event_sink sink;
    struct nettrace_progress progress;
    struct stream_header header;
    bool failed, tolerates_damage;
    bool searching; // for the first sound block behind some damage
    int64_t delay_ns;
    uint64_t end_offset;
    struct buffer pending; // the start of an object whose rest has not come
    size_t wanted;         // how long `pending` must be for another try to be worthwhile

    struct arena type_arena;
    ARRAY(struct event_type *) types;
    struct map type_indexes; // the stream's id -> index + 1

    struct arena stack_arena;
    ARRAY(struct event_stack *) stacks;
    struct map stack_indexes; // the stream's id -> index + 1, unless the id is that number itself
    uint32_t counted_stacks;  // ids 1 to this came first and in order, as runtimes write them
    struct event_stack no_stack;

    struct map sequences; // capture thread -> its last sequence number
};

// What a compressed header inherits from the one before.
struct event_header {
    struct event event;
    uint64_t ticks, capture_thread;
    uint32_t type_id, stack_id, sequence;
};

struct nettrace_parser *nettrace_parser_create(const struct event_sink *sink)
{
    struct nettrace_parser *parser = NEW(struct nettrace_parser);
    parser->sink = *sink;
    return parser;
}

void nettrace_parser_destroy(struct nettrace_parser *parser)
{
    if (!parser)
        return;
    buffer_deinit(&parser->pending);
    arena_deinit(&parser->type_arena);
    array_deinit(&parser->types);
    map_deinit(&parser->type_indexes);
    arena_deinit(&parser->stack_arena);
    array_deinit(&parser->stacks);
    map_deinit(&parser->stack_indexes);
    map_deinit(&parser->sequences);
    free(parser);
}

const struct nettrace_progress *nettrace_parser_progress(const struct nettrace_parser *parser)
{
    return &parser->progress;
}

void nettrace_parser_delay(struct nettrace_parser *parser, int64_t delay_ns)
{
    parser->delay_ns = MIN_OF(delay_ns, MAX_TIME_NS);
}

void nettrace_parser_tolerate_damage(struct nettrace_parser *parser)
{
    parser->tolerates_damage = true;
}

static struct error *damaged(const char *what)
{
    return error_create(ERROR_INPUT, "%s", what);
}

// False for a time that no recording can have.
static inline bool ticks_to_ns(const struct stream_header *header, uint64_t ticks, int64_t *out_ns)
{
    int64_t elapsed = (int64_t)(ticks - (uint64_t)header->start_ticks);
    if (header->ticks_per_second == NS_PER_SECOND) {
        *out_ns = elapsed;
        return elapsed > -MAX_TIME_NS && elapsed < MAX_TIME_NS;
    }
    __extension__ __int128 ns = (__int128)elapsed * NS_PER_SECOND / header->ticks_per_second;
    *out_ns = (int64_t)ns;
    return ns > -MAX_TIME_NS && ns < MAX_TIME_NS;
}

static inline void take_guid(struct cursor *c, struct guid *out)
{
    const uint8_t *bytes = cursor_take(c, sizeof *out);
    if (bytes)
        memcpy(out, bytes, sizeof *out);
}

static inline __attribute__((always_inline)) void take_compressed_event(struct cursor *c, struct event_header *h)
{
    uint8_t flags = cursor_u8(c);
    if (flags & NETTRACE_HAS_TYPE)
        h->type_id = (uint32_t)cursor_varint(c);
    if (flags & NETTRACE_HAS_CAPTURE_THREAD) {
        h->sequence += (uint32_t)cursor_varint(c);
        h->capture_thread = cursor_varint(c);
        h->event.processor = (int32_t)cursor_varint(c);
    }
    h->sequence += h->type_id != 0;
    if (flags & NETTRACE_HAS_THREAD)
        h->event.thread = cursor_varint(c);
    if (flags & NETTRACE_HAS_STACK)
        h->stack_id = (uint32_t)cursor_varint(c);
    h->ticks += cursor_varint(c);
    if (flags & NETTRACE_HAS_ACTIVITY)
        take_guid(c, &h->event.activity);
    if (flags & NETTRACE_HAS_RELATED_ACTIVITY)
        take_guid(c, &h->event.related_activity);
    h->event.sorted = flags & NETTRACE_IS_SORTED;
    if (flags & NETTRACE_HAS_SIZE)
        h->event.payload_size = (uint32_t)cursor_varint(c);
    h->event.payload = cursor_take(c, h->event.payload_size);
}

static struct cursor take_plain_event(struct cursor block, struct event_header *h)
{
    struct cursor *c = &block;
    cursor_u32(c); // the size of all that follows
    uint32_t type_id = cursor_u32(c);
    h->type_id = type_id & INT32_MAX;
    h->event.sorted = !(type_id >> 31);
    h->sequence = cursor_u32(c);
    h->event.thread = cursor_u64(c);
    h->capture_thread = cursor_u64(c);
    h->event.processor = (int32_t)cursor_u32(c);
    h->stack_id = cursor_u32(c);
    h->ticks = cursor_u64(c);
    take_guid(c, &h->event.activity);
    take_guid(c, &h->event.related_activity);
    h->event.payload_size = cursor_u32(c);
    h->event.payload = cursor_take(c, h->event.payload_size);
    cursor_skip(c, MIN_OF(-h->event.payload_size & 3, cursor_left(c)));
    return block;
}

static inline __attribute__((always_inline)) void take_event(struct cursor *c, bool compressed, struct event_header *h)
{
    if (compressed)
        take_compressed_event(c, h);
    else
        *c = take_plain_event(*c, h); // by value, so that the caller's cursor can stay in registers
}

// Returns whether the block's event headers are compressed.
static inline bool take_block_header(struct cursor *c)
{
    uint16_t size = cursor_u16(c), flags = cursor_u16(c);
    cursor_skip(c, size >= NETTRACE_BLOCK_HEADER_SIZE ? size - 4U : SIZE_MAX);
    return flags & NETTRACE_BLOCK_COMPRESSED;
}

static struct error *parse_metadata_block(struct nettrace_parser *parser, struct cursor c)
{
    struct event_header h = {0};
    for (bool compressed = take_block_header(&c); cursor_left(&c);) {
        take_event(&c, compressed, &h);
        if (c.overrun)
            break;
        struct cursor definition = event_payload(&h.event);
        uint32_t id = cursor_u32(&definition);
        struct event_type *type = nettrace_type_parse(&parser->type_arena, definition);
        if (!type)
            return damaged("the definition of an event type is cut short");
        type->index = (uint32_t)parser->types.count;
        type->pointer_size = parser->header.pointer_size;
        *array_push(&parser->types) = type;
        *map_at(&parser->type_indexes, id) = parser->types.count;
        if (parser->sink.type)
            parser->sink.type(parser->sink.context, type);
    }
    return c.overrun ? damaged("a definition runs past the end of its block") : NULL;
}

static struct error *parse_stack_block(struct nettrace_parser *parser, struct cursor c)
{
    unsigned pointer_size = parser->header.pointer_size;
    uint32_t id = cursor_u32(&c);
    for (uint32_t count = cursor_u32(&c); count; count--, id++) {
        struct cursor addresses = cursor_split(&c, cursor_u32(&c));
        if (c.overrun)
            break;
        uint32_t depth = (uint32_t)(cursor_left(&addresses) / pointer_size);
        uint64_t *frames = ARENA_NEW(&parser->stack_arena, uint64_t, depth);
        for (uint32_t i = 0; i < depth; i++)
            frames[i] = cursor_pointer(&addresses, pointer_size);

        struct event_stack *stack = ARENA_NEW(&parser->stack_arena, struct event_stack, 1);
        *stack = (struct event_stack){.frames = frames, .depth = depth};
        if (id - 1 < parser->counted_stacks) {
            parser->stacks.items[id - 1] = stack;
            continue;
        }
        *array_push(&parser->stacks) = stack;
        if (id == parser->stacks.count && id == parser->counted_stacks + 1)
            parser->counted_stacks++;
        else
            *map_at(&parser->stack_indexes, id) = parser->stacks.count;
    }
    return c.overrun ? damaged("a stack runs past the end of its block") : NULL;
}

static inline struct event_stack *find_stack(struct nettrace_parser *parser, uint32_t id)
{
    uint64_t number = id - 1 < parser->counted_stacks ? id : map_get(&parser->stack_indexes, id);
    if (number)
        return parser->stacks.items[number - 1];
    parser->progress.missing_stacks += id != 0;
    return &parser->no_stack;
}

// Each capture thread numbers the events that it tries to write, so a gap is a loss. A number that goes back is a new
// thread with an old id.
static void note_sequence(struct nettrace_parser *parser, uint64_t capture_thread, uint32_t attempted)
{
    uint64_t *last = map_at(&parser->sequences, capture_thread);
    int32_t gap = (int32_t)(attempted - (uint32_t)*last);
    *last = attempted;
    if (gap > 0 && parser->sink.lost)
        parser->sink.lost(parser->sink.context, (uint64_t)gap);
}

// Every event of a trace passes through this loop.
static struct error *parse_event_block(struct nettrace_parser *parser, struct cursor c)
{
    struct event_header h = {0};
    uint64_t capture_thread = 0;
    uint32_t type_id = 0, sequence = 0; // of the event before, if `h.event.type` is set
    for (bool compressed = take_block_header(&c); cursor_left(&c);) {
        take_event(&c, compressed, &h);
        if (c.overrun)
            break;
        if (h.sequence != sequence + 1 || h.capture_thread != capture_thread || !h.event.type) {
            if (h.event.type)
                *map_at(&parser->sequences, capture_thread) = sequence;
            note_sequence(parser, h.capture_thread, h.sequence - 1);
            capture_thread = h.capture_thread;
        }
        sequence = h.sequence;
        if (h.type_id != type_id || !h.event.type) {
            uint64_t number = map_get(&parser->type_indexes, h.type_id);
            if (!number)
                return damaged("an event has a type that was never defined");
            h.event.type = parser->types.items[number - 1];
            type_id = h.type_id;
        }
        if (!ticks_to_ns(&parser->header, h.ticks, &h.event.time_ns))
            return damaged("an event has an impossible time");
        h.event.time_ns += parser->delay_ns;
        h.event.stack = find_stack(parser, h.stack_id);
        parser->progress.events++;
        parser->sink.event(parser->sink.context, &h.event);
    }
    if (h.event.type)
        *map_at(&parser->sequences, capture_thread) = sequence;
    return c.overrun ? damaged("an event runs past the end of its block") : NULL;
}

static void forget_stacks(struct nettrace_parser *parser)
{
    map_clear(&parser->stack_indexes);
    parser->stacks.count = parser->counted_stacks = 0;
}

static struct error *parse_sequence_point(struct nettrace_parser *parser, struct cursor c)
{
    int64_t time_ns;
    bool sane = ticks_to_ns(&parser->header, cursor_u64(&c), &time_ns);
    uint32_t count = cursor_u32(&c);
    if (c.overrun || !sane || count > cursor_left(&c) / 12)
        return damaged("a sequence point makes no sense");
    while (count--) {
        uint64_t capture_thread = cursor_u64(&c);
        uint32_t lower_bound = cursor_u32(&c);
        if ((int32_t)(lower_bound - (uint32_t)map_get(&parser->sequences, capture_thread)) > 0)
            note_sequence(parser, capture_thread, lower_bound);
    }
    if (parser->sink.sequence_point)
        parser->sink.sequence_point(parser->sink.context, time_ns + parser->delay_ns);
    forget_stacks(parser);
    arena_deinit(&parser->stack_arena);
    return NULL;
}

static struct error *parse_trace_object(struct nettrace_parser *parser, struct cursor c)
{
    struct tm utc = {0};
    utc.tm_year = cursor_u16(&c) - 1900;
    utc.tm_mon = cursor_u16(&c) - 1;
    cursor_u16(&c); // the day of the week
    utc.tm_mday = cursor_u16(&c);
    utc.tm_hour = cursor_u16(&c);
    utc.tm_min = cursor_u16(&c);
    utc.tm_sec = cursor_u16(&c);
    int64_t ms = cursor_u16(&c), seconds = timegm(&utc);

    struct stream_header *header = &parser->header;
    header->start_unix_ns = seconds > 0 && seconds <= UINT32_MAX ? seconds * NS_PER_SECOND + ms * NS_PER_MS : 0;
    header->start_ticks = (int64_t)cursor_u64(&c);
    header->ticks_per_second = (int64_t)cursor_u64(&c);
    uint32_t pointer_size = cursor_u32(&c);
    header->pointer_size = (uint8_t)pointer_size;
    header->pid = cursor_u32(&c);
    header->processors = cursor_u32(&c);
    header->sample_period_ns = cursor_u32(&c);
    if (header->ticks_per_second <= 0 || (pointer_size != 4 && pointer_size != 8))
        return damaged("the header has an impossible clock or pointer size");

    parser->progress.has_header = true;
    if (parser->sink.header)
        parser->sink.header(parser->sink.context, header);
    return NULL;
}

static const struct object_kind {
    const char *name;
    struct error *(*parse)(struct nettrace_parser *parser, struct cursor contents);
} object_kinds[] = {
    {"Trace", parse_trace_object},     {"EventBlock", parse_event_block}, {"MetadataBlock", parse_metadata_block},
    {"StackBlock", parse_stack_block}, {"SPBlock", parse_sequence_point},
};

// The functions below leave `c->overrun` set, and return no error, when they need more bytes.

static bool take_expected(struct cursor *c, const void *expected, size_t size)
{
    const uint8_t *bytes = cursor_take(c, size);
    return !bytes || memcmp(bytes, expected, size) == 0;
}

static struct error *newer_format(uint32_t version)
{
    return error_hint(
        error_create(ERROR_UNSUPPORTED, "this is nettrace %" PRIu32 ", and only 4 and 5 can be read", version),
        "record with `clrlens trace collect` or `dotnet-trace collect`");
}

static struct error *take_preamble(struct cursor *c)
{
    if (!take_expected(c, NETTRACE_MAGIC, strlen(NETTRACE_MAGIC)))
        return damaged("the stream does not begin with \"" NETTRACE_MAGIC "\"");
    uint32_t size = cursor_u32(c);
    if (!size) { // from version 6 on: a zero, then the version
        uint32_t version = cursor_u32(c);
        return c->overrun ? NULL : newer_format(version);
    }
    if (size != strlen(NETTRACE_SERIALIZER) || !take_expected(c, NETTRACE_SERIALIZER, size))
        return damaged("the header names an unknown serializer");
    return NULL;
}

static struct error *take_object_type(struct cursor *c, const struct object_kind **out)
{
    if (!take_expected(c, (const uint8_t[]){NETTRACE_BEGIN, NETTRACE_BEGIN, NETTRACE_NULL}, 3))
        return damaged("no block begins where one should");
    cursor_u32(c); // the writer's version
    uint32_t oldest_reader = cursor_u32(c), name_size = cursor_u32(c);
    if (name_size > MAX_NAME_SIZE)
        return damaged("a block has an impossible name");
    const uint8_t *name = cursor_take(c, name_size);
    if (!take_expected(c, (const uint8_t[]){NETTRACE_END}, 1))
        return damaged("a block's name does not end");
    if (!name || c->overrun)
        return NULL;
    for (const struct object_kind *kind = object_kinds; kind < object_kinds + COUNT_OF(object_kinds); kind++) {
        if (strlen(kind->name) == name_size && memcmp(kind->name, name, name_size) == 0) {
            *out = kind;
            return kind == object_kinds && oldest_reader > NEWEST_VERSION ? newer_format(oldest_reader) : NULL;
        }
    }
    return damaged("a block is of an unknown kind");
}

static void note_damage(struct nettrace_parser *parser, uint64_t offset, const char *what)
{
    if (!parser->progress.damaged_places++) {
        parser->progress.first_damage = arena_strdup(&parser->type_arena, what);
        parser->progress.first_damage_offset = offset;
    }
}

static bool is_done(const struct nettrace_parser *parser)
{
    return parser->progress.ended && !parser->tolerates_damage;
}

// Parses the object at the start of `*c`, if it is all there. If not, sets `parser->wanted`.
static struct error *take_object(struct nettrace_parser *parser, struct cursor *c)
{
    const uint8_t *start = c->at;
    bool is_first = !parser->progress.has_header;
    parser->wanted = cursor_left(c) + 1;
    if (is_first) {
        TRY(take_preamble(c));
    } else if (*start == NETTRACE_NULL && !parser->searching) {
        parser->progress.ended = true;
        parser->end_offset = parser->progress.whole_bytes;
        parser->searching = parser->tolerates_damage; // damage can look like an end tag
        return NULL;
    }
    const struct object_kind *kind = NULL;
    TRY(take_object_type(c, &kind));
    size_t size = is_first ? TRACE_BODY_SIZE : cursor_u32(c);
    if (c->overrun || !kind)
        return NULL;
    if (is_first != (kind == object_kinds))
        return damaged("the header is missing, or comes twice");
    if (size > MAX_BLOCK_SIZE)
        return damaged("a block has an impossible size");

    size_t before = (size_t)(c->at - start);
    size_t padding = is_first ? 0 : -(parser->progress.whole_bytes + before) & 3;
    parser->wanted = before + padding + size + 1;
    cursor_skip(c, padding);
    struct cursor contents = cursor_split(c, size);
    if (!take_expected(c, (const uint8_t[]){NETTRACE_END}, 1))
        return damaged("a block does not end where its size says");
    if (c->overrun)
        return NULL;
    TRY(kind->parse(parser, contents));
    parser->progress.whole_bytes += parser->wanted;
    parser->searching = false;
    if (parser->progress.ended)
        note_damage(parser, parser->end_offset, "an end tag stands before the end");
    parser->progress.ended = false;
    return NULL;
}

// Moves `*c` to the next byte that could begin an object.
static void skip_damage(struct nettrace_parser *parser, struct cursor *c, const struct error *damage)
{
    if (!parser->searching)
        note_damage(parser, parser->progress.whole_bytes, damage->message);
    parser->searching = true;
    forget_stacks(parser); // a sequence point may be gone, and a wrong stack is worse than none

    const uint8_t *next = memchr(c->at + 1, NETTRACE_BEGIN, cursor_left(c) - 1);
    size_t skipped = next ? (size_t)(next - c->at) : cursor_left(c);
    cursor_skip(c, skipped);
    parser->progress.whole_bytes += skipped;
}

// Parses the whole objects in `*c`, and leaves it at the first that is not whole.
static struct error *take_objects(struct nettrace_parser *parser, struct cursor *c)
{
    while (cursor_left(c) && !is_done(parser)) {
        struct cursor attempt = *c;
        struct error *err = take_object(parser, &attempt);
        if (err && parser->tolerates_damage && parser->progress.has_header) {
            skip_damage(parser, c, err);
            error_destroy(err);
            continue;
        }
        parser->failed = err != NULL;
        if (err || attempt.overrun)
            return err;
        *c = attempt;
    }
    return NULL;
}

struct error *nettrace_parser_feed(struct nettrace_parser *parser, const void *data, size_t size)
{
    struct cursor fresh = cursor_over(data, size);
    struct buffer *pending = &parser->pending;
    if (parser->failed)
        return NULL;

    // Only an object that straddles two pieces is copied.
    while (pending->size && cursor_left(&fresh) && !is_done(parser)) {
        size_t missing = parser->wanted - pending->size;
        size_t count = MIN_OF(cursor_left(&fresh), pending->size < LOOKAHEAD ? MAX_OF(missing, LOOKAHEAD) : missing);
        buffer_put(pending, cursor_take(&fresh, count), count);
        if (pending->size < parser->wanted)
            return NULL;
        struct cursor joined = cursor_over(pending->data, pending->size);
        TRY(take_objects(parser, &joined));
        buffer_consume(pending, pending->size - cursor_left(&joined));
    }
    TRY(take_objects(parser, &fresh));
    if (!is_done(parser))
        buffer_put(pending, fresh.at, cursor_left(&fresh));
    return NULL;
}

// Whether a block starts anywhere in `c` but at its first byte.
static bool hides_block(struct cursor c)
{
    static const char name_end[] = "Block\6";
    cursor_skip(&c, MIN_OF(cursor_left(&c), 32));
    return memmem(c.at, cursor_left(&c), name_end, strlen(name_end)) != NULL;
}

void nettrace_parser_finish(struct nettrace_parser *parser)
{
    struct cursor rest = cursor_over(parser->pending.data, parser->pending.size);
    while (parser->tolerates_damage && parser->progress.has_header && !parser->progress.ended && hides_block(rest)) {
        AUTO(error) struct error *damage = damaged("a block is longer than the file");
        skip_damage(parser, &rest, damage);
        error_destroy(take_objects(parser, &rest));
    }
    parser->pending.size = 0;
}
