// The blocks that hold events. The versions differ in an event's thread and activity: 4 spells them out, and 6 refers
// to its tables. `is_v6` is a constant wherever it is passed, so that each version gets a loop of its own.
#include "formats/nettrace.h"
#include "formats/nettrace_stream.h"
#include "formats/nettrace_types.h"

#define INLINED static inline __attribute__((always_inline))

enum { BATCH_LIMIT = 64 }; // events: few enough to stay in the first-level cache

// What a compressed header inherits from the one before.
struct event_header {
    struct event event;
    uint64_t ticks, capture_thread, thread_index;
    uint32_t type_id, stack_id, sequence, labels_id;
};

INLINED void take_compressed_event(struct cursor *c, bool is_v6, struct event_header *h)
{
    uint8_t flags = cursor_u8(c);
    if (flags & NETTRACE_HAS_TYPE)
        h->type_id = (uint32_t)cursor_varint(c);
    if (flags & NETTRACE_HAS_CAPTURE_THREAD) {
        h->sequence += (uint32_t)cursor_varint(c);
        h->capture_thread = cursor_varint(c);
        h->event.processor = (int32_t)cursor_varint(c);
    }
    h->sequence += is_v6 || h->type_id != 0;
    if (flags & NETTRACE_HAS_THREAD)
        *(is_v6 ? &h->thread_index : &h->event.thread) = cursor_varint(c);
    if (flags & NETTRACE_HAS_STACK)
        h->stack_id = (uint32_t)cursor_varint(c);
    h->ticks += cursor_varint(c);
    if (is_v6 && flags & NETTRACE_HAS_LABELS)
        h->labels_id = (uint32_t)cursor_varint(c);
    if (!is_v6 && flags & NETTRACE_HAS_ACTIVITY)
        nettrace_take_guid(c, &h->event.activity);
    if (!is_v6 && flags & NETTRACE_HAS_RELATED_ACTIVITY)
        nettrace_take_guid(c, &h->event.related_activity);
    h->event.sorted = flags & NETTRACE_IS_SORTED;
    if (flags & NETTRACE_HAS_SIZE)
        h->event.payload_size = (uint32_t)cursor_varint(c);
    h->event.payload = cursor_take(c, h->event.payload_size);
}

static struct cursor take_plain_event(struct cursor block, bool is_v6, struct event_header *h)
{
    struct cursor *c = &block;
    cursor_u32(c); // the size of all that follows
    uint32_t type_id = cursor_u32(c);
    h->type_id = type_id & INT32_MAX;
    h->event.sorted = !(type_id >> 31);
    h->sequence = cursor_u32(c);
    h->event.thread = h->thread_index = cursor_u64(c);
    h->capture_thread = cursor_u64(c);
    h->event.processor = (int32_t)cursor_u32(c);
    h->stack_id = cursor_u32(c);
    h->ticks = cursor_u64(c);
    if (is_v6) {
        h->labels_id = cursor_u32(c);
    } else {
        nettrace_take_guid(c, &h->event.activity);
        nettrace_take_guid(c, &h->event.related_activity);
    }
    h->event.payload_size = cursor_u32(c);
    h->event.payload = cursor_take(c, h->event.payload_size);
    if (!is_v6)
        cursor_skip(c, MIN_OF(-h->event.payload_size & 3, cursor_left(c)));
    return block;
}

INLINED void take_event(struct cursor *c, bool is_v6, bool compressed, struct event_header *h)
{
    if (compressed)
        take_compressed_event(c, is_v6, h);
    else
        *c = take_plain_event(*c, is_v6, h); // by value, so that the caller's cursor can stay in registers
}

// Returns whether the block's event headers are compressed.
static inline bool take_block_header(struct cursor *c)
{
    uint16_t size = cursor_u16(c), flags = cursor_u16(c);
    cursor_skip(c, size >= NETTRACE_BLOCK_HEADER_SIZE ? size - 4U : SIZE_MAX);
    return flags & NETTRACE_BLOCK_COMPRESSED;
}

// Version 4 wraps each definition in an event.
struct error *nettrace_parse_v4_definitions(struct nettrace_stream *stream, struct cursor c)
{
    struct event_header h = {0};
    for (bool compressed = take_block_header(&c); cursor_left(&c);) {
        take_event(&c, false, compressed, &h);
        if (c.overrun)
            break;
        struct cursor definition = event_payload(&h.event);
        uint32_t id = cursor_u32(&definition);
        struct event_type *type = nettrace_type_parse(&stream->type_arena, definition);
        if (!type)
            return nettrace_damaged("the definition of an event type is cut short");
        *map_at(&stream->type_indexes, id) = nettrace_add_type(stream, type);
    }
    return c.overrun ? nettrace_damaged("a definition runs past the end of its block") : NULL;
}

static inline struct event_stack *find_stack(struct nettrace_stream *stream, uint32_t id)
{
    uint64_t number = id - 1 < stream->counted_stacks ? id : map_get(&stream->stack_indexes, id);
    if (number)
        return stream->stacks.items[number - 1];
    stream->progress.missing_stacks += id != 0;
    return &stream->no_stack;
}

// To everyone else, another version of an event is another type.
static const struct event_type *find_variant(struct nettrace_stream *stream, uint64_t base_number, uint32_t overrides)
{
    uint64_t *number = map_at(&stream->variants, map_pair((uint32_t)base_number, overrides));
    if (!*number) {
        const struct event_type *base = stream->types.items[base_number - 1];
        const struct nettrace_overrides *with = (const void *)interner_text(&stream->overrides, overrides);
        struct event_type *type = arena_copy(&stream->type_arena, base, sizeof *base);
        type->opcode = with->opcode == -1 ? type->opcode : (uint32_t)with->opcode;
        type->level = with->level == -1 ? type->level : (uint32_t)with->level;
        type->version = with->version == -1 ? type->version : (uint32_t)with->version;
        type->keywords = with->keywords == -1 ? type->keywords : (uint64_t)with->keywords;
        *number = nettrace_add_type(stream, type);
    }
    return stream->types.items[*number - 1];
}

// Returns false for an unknown thread. Unknown labels are left out: they may have gone with some damage.
static bool follow_references(struct nettrace_stream *stream, uint64_t type_number, struct event_header *h)
{
    uint64_t thread = map_get(&stream->thread_indexes, h->thread_index);
    if (!thread)
        return false;
    h->event.thread = stream->threads.items[thread - 1].id;
    h->event.process = stream->threads.items[thread - 1].process;

    uint64_t number = map_get(&stream->label_indexes, h->labels_id);
    struct nettrace_labels labels = number ? stream->labels.items[number - 1] : (struct nettrace_labels){0};
    h->event.activity = labels.activity;
    h->event.related_activity = labels.related_activity;
    h->event.type =
        labels.overrides ? find_variant(stream, type_number, labels.overrides) : stream->types.items[type_number - 1];
    return true;
}

// Whether the next compressed event inherits all but its thread, stack and time.
static inline bool run_goes_on(const struct cursor *c)
{
    return cursor_left(c) && !(*c->at & ~(NETTRACE_HAS_THREAD | NETTRACE_HAS_STACK | NETTRACE_IS_SORTED));
}

// Fills in what differs among such events, and returns how many there were. It leaves whatever is damaged or unusual
// to parse_events.
__attribute__((noinline)) static size_t take_batch(const struct nettrace_stream *stream, struct cursor *block,
                                                   struct event_header *h, struct event *restrict batch, size_t limit)
{
    struct cursor c = *block;
    uint64_t thread = h->event.thread, elapsed = h->ticks - (uint64_t)stream->header.start_ticks;
    uint64_t stack_id = h->stack_id;
    size_t count = 0;
    for (; count < limit && run_goes_on(&c); count++) {
        struct cursor at = c;
        uint8_t flags = cursor_u8(&at);
        thread = flags & NETTRACE_HAS_THREAD ? cursor_varint(&at) : thread;
        stack_id = flags & NETTRACE_HAS_STACK ? cursor_varint(&at) : stack_id;
        uint64_t later = elapsed + cursor_varint(&at);
        const uint8_t *payload = cursor_take(&at, h->event.payload_size);
        if (__builtin_expect(at.overrun || later >= NETTRACE_MAX_TIME_NS || stack_id - 1 >= stream->counted_stacks, 0))
            break;
        batch[count].stack = stream->stacks.items[stack_id - 1];
        batch[count].payload = payload;
        batch[count].time_ns = (int64_t)later + stream->delay_ns;
        batch[count].thread = thread;
        batch[count].sorted = flags & NETTRACE_IS_SORTED;
        elapsed = later;
        c.at = at.at;
    }
    h->event.thread = thread; // if these two are of the event that was left, it sets them again
    h->stack_id = (uint32_t)stack_id;
    h->ticks = elapsed + (uint64_t)stream->header.start_ticks;
    block->at = c.at;
    return count;
}

// The runtime's samples are the bulk of a large trace, and thousands in a row differ in so little. This delivers those
// that follow `h` in batches, and returns the rest of the block.
static struct cursor take_run(struct nettrace_stream *stream, struct cursor c, struct event_header *h)
{
    struct event batch[BATCH_LIMIT];
    size_t prepared = 0, count;
    do { // batches grow, so that a short run does not pay for preparing a long one
        for (size_t limit = MIN_OF(2 * prepared + 2, BATCH_LIMIT); prepared < limit; prepared++)
            batch[prepared] = h->event;
        count = take_batch(stream, &c, h, batch, prepared);
        stream->progress.events += count;
        h->sequence += (uint32_t)count;
        if (count)
            stream->sink.batch(stream->sink.context, batch, count);
    } while (count == prepared);
    return c;
}

// Every other event of a trace passes through this loop.
INLINED struct error *parse_events(struct nettrace_stream *stream, struct cursor c, bool is_v6)
{
    struct event_header h = {0};
    uint64_t capture_thread = 0, type_number = 0;
    uint32_t type_id = 0, sequence = 0; // of the event before, if `h.event.type` is set
    bool takes_batches = stream->sink.batch && stream->header.ticks_per_second == NS_PER_SECOND;
    for (bool compressed = take_block_header(&c); cursor_left(&c);) {
        take_event(&c, is_v6, compressed, &h);
        if (c.overrun)
            break;
        if (h.sequence != sequence + 1 || h.capture_thread != capture_thread || !h.event.type) {
            if (h.event.type)
                *map_at(&stream->sequences, capture_thread) = sequence;
            nettrace_note_sequence(stream, h.capture_thread, h.sequence - 1);
            capture_thread = h.capture_thread;
        }
        sequence = h.sequence;
        if (h.type_id != type_id || !h.event.type) {
            type_number = map_get(&stream->type_indexes, h.type_id);
            if (!type_number)
                return nettrace_damaged("an event has a type that was never defined");
            h.event.type = stream->types.items[type_number - 1];
            type_id = h.type_id;
        }
        if (is_v6 && !follow_references(stream, type_number, &h))
            return nettrace_damaged("an event has a thread that was never defined");
        if (!nettrace_ticks_to_ns(&stream->header, h.ticks, &h.event.time_ns))
            return nettrace_damaged("an event has an impossible time");
        h.event.time_ns += stream->delay_ns;
        h.event.stack = find_stack(stream, h.stack_id);
        stream->progress.events++;
        stream->sink.event(stream->sink.context, &h.event);
        if (!is_v6 && compressed && takes_batches && h.type_id && h.stack_id && run_goes_on(&c)) {
            c = take_run(stream, c, &h);
            sequence = h.sequence;
        }
    }
    if (h.event.type)
        *map_at(&stream->sequences, capture_thread) = sequence;
    return c.overrun ? nettrace_damaged("an event runs past the end of its block") : NULL;
}

struct error *nettrace_parse_v4_events(struct nettrace_stream *stream, struct cursor c)
{
    return parse_events(stream, c, false);
}

struct error *nettrace_parse_v6_events(struct nettrace_stream *stream, struct cursor c)
{
    return parse_events(stream, c, true);
}
