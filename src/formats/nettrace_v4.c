// The blocks of nettrace 4 and 5, which are objects with a type's name: see formats/nettrace.h.
#include "formats/nettrace.h"
#include "formats/nettrace_stream.h"

enum {
    NEWEST_VERSION = 5,
    TRACE_BODY_SIZE = 48,
    MAX_NAME_SIZE = 64,
    MAX_BLOCK_SIZE = 64 * 1024 * 1024, // the runtime's are about 100 KB
};

static struct error *parse_header(struct nettrace_stream *stream, struct cursor c)
{
    nettrace_take_clock(&c, &stream->header);
    stream->header.pid = cursor_u32(&c);
    stream->header.processors = cursor_u32(&c);
    stream->header.sample_period_ns = cursor_u32(&c);
    return nettrace_begin(stream);
}

static struct error *parse_sequence_point(struct nettrace_stream *stream, struct cursor c)
{
    int64_t time_ns;
    bool sane = nettrace_ticks_to_ns(&stream->header, cursor_u64(&c), &time_ns);
    uint32_t count = cursor_u32(&c);
    if (c.overrun || !sane || count > cursor_left(&c) / 12)
        return nettrace_damaged("a sequence point makes no sense");
    // It lists every thread that may write again, so the others have ended, and are forgotten.
    struct map living = {0};
    while (count--) {
        uint64_t capture_thread = cursor_u64(&c);
        nettrace_note_sequence_bound(stream, capture_thread, cursor_u32(&c));
        *map_at(&living, capture_thread) = map_get(&stream->sequences, capture_thread);
    }
    map_deinit(&stream->sequences);
    stream->sequences = living;
    nettrace_pass_sequence_point(stream, time_ns);
    return NULL;
}

static const struct object_kind {
    const char *name;
    nettrace_block_parser *parse;
} object_kinds[] = {
    {"Trace", parse_header},
    {"EventBlock", nettrace_parse_v4_events},
    {"MetadataBlock", nettrace_parse_v4_definitions},
    {"StackBlock", nettrace_parse_stacks},
    {"SPBlock", parse_sequence_point},
};

static struct error *take_object_type(struct cursor *c, const struct object_kind **out)
{
    if (!nettrace_take_expected(c, (const uint8_t[]){NETTRACE_BEGIN, NETTRACE_BEGIN, NETTRACE_NULL}, 3))
        return nettrace_damaged("no block begins where one should");
    cursor_u32(c); // the writer's version
    uint32_t oldest_reader = cursor_u32(c), name_size = cursor_u32(c);
    if (name_size > MAX_NAME_SIZE)
        return nettrace_damaged("a block has an impossible name");
    const uint8_t *name = cursor_take(c, name_size);
    if (!nettrace_take_expected(c, (const uint8_t[]){NETTRACE_END}, 1))
        return nettrace_damaged("a block's name does not end");
    if (!name || c->overrun)
        return NULL;
    for (const struct object_kind *kind = object_kinds; kind < object_kinds + COUNT_OF(object_kinds); kind++) {
        if (strlen(kind->name) == name_size && memcmp(kind->name, name, name_size) == 0) {
            *out = kind;
            return kind == object_kinds && oldest_reader > NEWEST_VERSION ? nettrace_newer_format(oldest_reader) : NULL;
        }
    }
    return nettrace_damaged("a block is of an unknown kind");
}

static struct error *take_block(const struct nettrace_stream *stream, struct cursor *c, uint64_t offset,
                                bool after_damage, struct nettrace_block *out)
{
    const uint8_t *start = c->at;
    bool is_first = !stream->progress.has_header;
    if (!is_first && !after_damage && *start == NETTRACE_NULL)
        return NULL;
    const struct object_kind *kind = NULL;
    TRY(take_object_type(c, &kind));
    size_t size = is_first ? TRACE_BODY_SIZE : cursor_u32(c);
    if (c->overrun || !kind)
        return NULL;
    if (is_first != (kind == object_kinds))
        return nettrace_damaged("the header is missing, or comes twice");
    if (size > MAX_BLOCK_SIZE)
        return nettrace_damaged("a block has an impossible size");

    size_t before = (size_t)(c->at - start), padding = is_first ? 0 : -(offset + before) & 3;
    cursor_skip(c, padding);
    *out = (struct nettrace_block){kind->parse, cursor_split(c, size), before + padding + size + 1};
    if (!nettrace_take_expected(c, (const uint8_t[]){NETTRACE_END}, 1))
        return nettrace_damaged("a block does not end where its size says");
    return NULL;
}

static size_t skippable(const struct nettrace_stream *stream, struct cursor c)
{
    (void)stream;
    const uint8_t *next = memchr(c.at, NETTRACE_BEGIN, cursor_left(&c));
    return next ? (size_t)(next - c.at) : cursor_left(&c);
}

static bool hides_block(const struct nettrace_stream *stream, struct cursor c)
{
    (void)stream;
    static const char name_end[] = "Block\6";
    cursor_skip(&c, MIN_OF(cursor_left(&c), 32));
    return memmem(c.at, cursor_left(&c), name_end, strlen(name_end)) != NULL;
}

// Our recorder adds blocks behind the end tag before it overwrites that.
const struct nettrace_framing nettrace_v4_framing = {take_block, skippable, hides_block, "\1", 1, .may_trail = true};
