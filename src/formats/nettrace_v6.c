// The blocks of nettrace 6, as src/TraceEvent/EventPipe/NetTraceFormat.md in Microsoft's PerfView gives them. Each is
// 24 bits of size, 8 bits of kind, and its contents.
#include "base/text.h"
#include "formats/nettrace.h"
#include "formats/nettrace_stream.h"
#include "formats/nettrace_types.h"

enum block_kind {
    BLOCK_END,
    BLOCK_HEADER,
    BLOCK_EVENTS,
    BLOCK_DEFINITIONS,
    BLOCK_SEQUENCE_POINT,
    BLOCK_STACKS,
    BLOCK_THREADS,
    BLOCK_ENDED_THREADS,
    BLOCK_LABELS,
};

enum { FRAME_SIZE = 4, TELLING_SIZE = 20 }; // how much of a block is_landmark looks at
enum { FORGETS_THREADS = 1, FORGETS_TYPES = 2 };
enum { THREAD_NAME = 1, THREAD_PROCESS, THREAD_ID, THREAD_PAIR };

enum label_kind {
    LABEL_ACTIVITY = 1,
    LABEL_RELATED_ACTIVITY,
    LABEL_TRACE_ID,
    LABEL_SPAN_ID,
    LABEL_TEXT,
    LABEL_NUMBER,
    LABEL_OPCODE,
    LABEL_KEYWORDS,
    LABEL_LEVEL,
    LABEL_VERSION,
    LABEL_IS_LAST = 0x80,
};

static bool spells(struct cursor text, const char *word)
{
    return cursor_left(&text) == strlen(word) && memcmp(text.at, word, strlen(word)) == 0;
}

static struct error *parse_header(struct nettrace_stream *stream, struct cursor c)
{
    struct stream_header *header = &stream->header;
    const struct {
        const char *key;
        uint32_t *number;
    } settings[] = {{"ProcessId", &header->pid},
                    {"HardwareThreadCount", &header->processors},
                    {"ExpectedCPUSamplingRate", &header->sample_period_ns}};
    nettrace_take_clock(&c, header);
    header->names_processes = true;
    for (uint32_t count = cursor_u32(&c); count && !c.overrun; count--) {
        struct cursor key = nettrace_v6_take_string(&c), value = nettrace_v6_take_string(&c);
        AUTO_FREE char *digits = xstrndup((const char *)value.at, cursor_left(&value));
        for (size_t i = 0; i < COUNT_OF(settings); i++)
            if (spells(key, settings[i].key))
                *settings[i].number = (uint32_t)strtoul(digits, NULL, 10);
    }
    return c.overrun ? nettrace_damaged("the header runs past the end of its block") : nettrace_begin(stream);
}

static struct error *parse_definitions(struct nettrace_stream *stream, struct cursor c)
{
    for (cursor_skip(&c, cursor_u16(&c)); cursor_left(&c);) {
        struct cursor row = cursor_split(&c, cursor_u16(&c));
        uint64_t id = cursor_varint(&row);
        struct event_type *type = nettrace_v6_type_parse(&stream->type_arena, row);
        if (!type)
            return nettrace_damaged("the definition of an event type is cut short");
        *map_at(&stream->type_indexes, id) = nettrace_add_type(stream, type);
    }
    return c.overrun ? nettrace_damaged("a definition runs past the end of its block") : NULL;
}

// Returns the thread's index. A last sequence number tells of events that were lost.
static uint64_t take_thread_progress(struct nettrace_stream *stream, struct cursor *c)
{
    uint64_t index = cursor_varint(c);
    uint32_t sequence = (uint32_t)cursor_varint(c);
    if (!c->overrun)
        nettrace_note_sequence_bound(stream, index, sequence);
    return index;
}

static struct error *parse_sequence_point(struct nettrace_stream *stream, struct cursor c)
{
    int64_t time_ns;
    bool sane = nettrace_ticks_to_ns(&stream->header, cursor_u64(&c), &time_ns);
    uint32_t flags = cursor_u32(&c), count = cursor_u32(&c);
    if (c.overrun || !sane || count > cursor_left(&c) / 2)
        return nettrace_damaged("a sequence point makes no sense");
    while (count--)
        take_thread_progress(stream, &c);
    nettrace_pass_sequence_point(stream, time_ns);
    stream->renumbers_threads |= flags & FORGETS_THREADS;
    if (flags & FORGETS_THREADS)
        nettrace_forget_threads(stream);
    if (flags & FORGETS_TYPES)
        map_clear(&stream->type_indexes);
    return NULL;
}

static void parse_thread(struct nettrace_stream *stream, struct cursor *c)
{
    uint64_t index = cursor_varint(c);
    struct nettrace_thread thread = {index, stream->header.pid};
    struct cursor name = cursor_over(NULL, 0);
    for (uint8_t kind; cursor_left(c) && (kind = cursor_u8(c)) >= THREAD_NAME && kind <= THREAD_PAIR;) {
        if (kind == THREAD_NAME) {
            name = nettrace_v6_take_string(c);
        } else if (kind == THREAD_PROCESS) {
            thread.process = (uint32_t)cursor_varint(c);
        } else if (kind == THREAD_ID) {
            thread.id = cursor_varint(c);
        } else {
            nettrace_v6_take_string(c);
            nettrace_v6_take_string(c);
        }
    }
    if (c->overrun)
        return;
    *array_push(&stream->threads) = thread;
    *map_at(&stream->thread_indexes, index) = stream->threads.count;
    AUTO_FREE char *text = xstrndup((const char *)name.at, cursor_left(&name));
    if (*text && stream->sink.thread_name)
        stream->sink.thread_name(stream->sink.context, thread.id, text);
}

static struct error *parse_threads(struct nettrace_stream *stream, struct cursor c)
{
    while (cursor_left(&c)) {
        struct cursor row = cursor_split(&c, cursor_u16(&c));
        parse_thread(stream, &row);
        if (row.overrun)
            return nettrace_damaged("the description of a thread is cut short");
    }
    return NULL;
}

static struct error *parse_ended_threads(struct nettrace_stream *stream, struct cursor c)
{
    while (cursor_left(&c)) {
        uint64_t index = take_thread_progress(stream, &c);
        map_remove(&stream->thread_indexes, index);
        map_remove(&stream->sequences, index);
    }
    return c.overrun ? nettrace_damaged("a thread runs past the end of its block") : NULL;
}

// Microsoft's one-collect has also given these two as named numbers, and without the format's zigzag.
static void take_number_label(struct cursor *c, struct nettrace_overrides *overrides)
{
    struct cursor key = nettrace_v6_take_string(c);
    uint8_t value = (uint8_t)cursor_varint(c);
    if (spells(key, "Version"))
        overrides->version = value;
    else if (spells(key, "OpCode"))
        overrides->opcode = value;
}

static void take_label(struct cursor *c, enum label_kind kind, struct nettrace_labels *labels,
                       struct nettrace_overrides *overrides)
{
    switch (kind) {
    case LABEL_ACTIVITY:
    case LABEL_RELATED_ACTIVITY:
        nettrace_take_guid(c, kind == LABEL_ACTIVITY ? &labels->activity : &labels->related_activity);
        break;
    case LABEL_TRACE_ID:
    case LABEL_SPAN_ID:
        cursor_skip(c, kind == LABEL_TRACE_ID ? 16 : 8);
        break;
    case LABEL_TEXT:
        nettrace_v6_take_string(c);
        nettrace_v6_take_string(c);
        break;
    case LABEL_NUMBER:
        take_number_label(c, overrides);
        break;
    case LABEL_OPCODE:
        overrides->opcode = cursor_u8(c);
        break;
    case LABEL_KEYWORDS:
        overrides->keywords = (int64_t)cursor_u64(c);
        break;
    case LABEL_LEVEL:
        overrides->level = cursor_u8(c);
        break;
    case LABEL_VERSION:
        overrides->version = cursor_u8(c);
        break;
    default:
        cursor_fail(c);
    }
}

static struct error *parse_labels(struct nettrace_stream *stream, struct cursor c)
{
    static const struct nettrace_overrides none = {-1, -1, -1, -1};
    uint32_t id = cursor_u32(&c);
    for (uint32_t count = cursor_u32(&c); count && !c.overrun; count--, id++) {
        struct nettrace_labels labels = {0};
        struct nettrace_overrides overrides = none;
        for (uint8_t kind = 0; !(kind & LABEL_IS_LAST) && !c.overrun;) {
            kind = cursor_u8(&c);
            take_label(&c, (enum label_kind)(kind & ~LABEL_IS_LAST), &labels, &overrides);
        }
        if (memcmp(&overrides, &none, sizeof none) != 0)
            labels.overrides = interner_add(&stream->overrides, &overrides, sizeof overrides);
        *array_push(&stream->labels) = labels;
        *map_at(&stream->label_indexes, id) = stream->labels.count;
    }
    return c.overrun ? nettrace_damaged("a list of labels makes no sense") : NULL;
}

static struct error *skip_block(struct nettrace_stream *stream, struct cursor c)
{
    (void)stream, (void)c;
    return NULL;
}

static nettrace_block_parser *const parsers[] = {
    [BLOCK_HEADER] = parse_header,
    [BLOCK_EVENTS] = nettrace_parse_v6_events,
    [BLOCK_DEFINITIONS] = parse_definitions,
    [BLOCK_SEQUENCE_POINT] = parse_sequence_point,
    [BLOCK_STACKS] = nettrace_parse_stacks,
    [BLOCK_THREADS] = parse_threads,
    [BLOCK_ENDED_THREADS] = parse_ended_threads,
    [BLOCK_LABELS] = parse_labels,
};

// Blocks have no mark by which to find them behind damage, but two kinds begin in a way that chance hardly gives.
static bool is_landmark(const struct nettrace_stream *stream, struct cursor c)
{
    const int64_t day_ns = NS_PER_SECOND * 24 * 3600;
    uint32_t frame = cursor_u32(&c), size = frame & 0xffffff, kind = frame >> 24;
    if (kind != BLOCK_SEQUENCE_POINT && (kind != BLOCK_EVENTS || cursor_u16(&c) != NETTRACE_BLOCK_HEADER_SIZE ||
                                         cursor_u16(&c) > NETTRACE_BLOCK_COMPRESSED))
        return false;
    int64_t time_ns;
    if (!nettrace_ticks_to_ns(&stream->header, cursor_u64(&c), &time_ns) || time_ns < 0 || time_ns > 30 * day_ns)
        return false;
    if (kind == BLOCK_EVENTS)
        return size > NETTRACE_BLOCK_HEADER_SIZE;
    uint64_t flags = cursor_u32(&c), threads = cursor_u32(&c);
    return flags <= (FORGETS_THREADS | FORGETS_TYPES) && size >= 16 + 2 * threads && size <= 16 + 15 * threads;
}

static struct error *take_block(const struct nettrace_stream *stream, struct cursor *c, uint64_t offset,
                                bool after_damage, struct nettrace_block *out)
{
    (void)offset;
    struct cursor start = *c;
    if (cursor_left(c) < (after_damage ? TELLING_SIZE : FRAME_SIZE)) {
        cursor_fail(c);
        return NULL;
    }
    if (after_damage && !is_landmark(stream, start))
        return nettrace_damaged("no block begins where one should");
    uint32_t frame = cursor_u32(&start), size = frame & 0xffffff, kind = frame >> 24;
    if (stream->progress.has_header == (kind == BLOCK_HEADER))
        return nettrace_damaged("the header is missing, or comes twice");
    if (!frame)
        return NULL;
    // Only a later minor version may add kinds. Skipping one in version 6.0 would hide damage.
    bool is_known = kind < COUNT_OF(parsers) && parsers[kind];
    if (!is_known && !stream->minor_version)
        return nettrace_damaged("a block is of an unknown kind");
    cursor_skip(c, FRAME_SIZE);
    *out = (struct nettrace_block){is_known ? parsers[kind] : skip_block, cursor_split(c, size), FRAME_SIZE + size};
    return NULL;
}

static size_t skippable(const struct nettrace_stream *stream, struct cursor c)
{
    const uint8_t *start = c.at;
    while (cursor_left(&c) >= TELLING_SIZE && !is_landmark(stream, c))
        cursor_skip(&c, 1);
    return (size_t)(c.at - start);
}

static bool hides_block(const struct nettrace_stream *stream, struct cursor c)
{
    cursor_skip(&c, 1);
    return cursor_left(&c) - skippable(stream, c) >= TELLING_SIZE;
}

// one-collect writes a block's frame last. If it dies, the zeros that keep the frame's place look like the end tag.
const struct nettrace_framing nettrace_v6_framing = {take_block, skippable, hides_block, "\0\0\0\0", FRAME_SIZE};
