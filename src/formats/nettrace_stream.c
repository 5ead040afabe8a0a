#include "formats/nettrace_stream.h"

#include <inttypes.h>
#include <time.h>

void nettrace_stream_deinit(struct nettrace_stream *stream)
{
    arena_deinit(&stream->type_arena);
    array_deinit(&stream->types);
    map_deinit(&stream->type_indexes);
    arena_deinit(&stream->stack_arena);
    array_deinit(&stream->stacks);
    map_deinit(&stream->stack_indexes);
    map_deinit(&stream->sequences);
    array_deinit(&stream->threads);
    map_deinit(&stream->thread_indexes);
    array_deinit(&stream->labels);
    map_deinit(&stream->label_indexes);
    interner_deinit(&stream->overrides);
    map_deinit(&stream->variants);
}

struct error *nettrace_damaged(const char *what)
{
    return error_create(ERROR_INPUT, "%s", what);
}

struct error *nettrace_newer_format(uint32_t version)
{
    return error_hint(
        error_create(ERROR_UNSUPPORTED, "this is nettrace %" PRIu32 ", and only 4 to 6 can be read", version),
        "record with `clrlens trace collect` or `dotnet-trace collect`");
}

bool nettrace_take_expected(struct cursor *c, const void *expected, size_t size)
{
    const uint8_t *bytes = cursor_take(c, size);
    return !bytes || memcmp(bytes, expected, size) == 0;
}

void nettrace_take_clock(struct cursor *c, struct stream_header *out)
{
    struct tm utc = {0};
    utc.tm_year = cursor_u16(c) - 1900;
    utc.tm_mon = cursor_u16(c) - 1;
    cursor_u16(c); // the day of the week
    utc.tm_mday = cursor_u16(c);
    utc.tm_hour = cursor_u16(c);
    utc.tm_min = cursor_u16(c);
    utc.tm_sec = cursor_u16(c);
    int64_t ms = cursor_u16(c), seconds = timegm(&utc);
    out->start_unix_ns = seconds > 0 && seconds <= UINT32_MAX ? seconds * NS_PER_SECOND + ms * NS_PER_MS : 0;
    out->start_ticks = (int64_t)cursor_u64(c);
    out->ticks_per_second = (int64_t)cursor_u64(c);
    uint32_t pointer_size = cursor_u32(c);
    out->pointer_size = pointer_size == 4 || pointer_size == 8 ? (uint8_t)pointer_size : 0;
}

struct error *nettrace_begin(struct nettrace_stream *stream)
{
    if (stream->header.ticks_per_second <= 0 || !stream->header.pointer_size)
        return nettrace_damaged("the header has an impossible clock or pointer size");
    stream->progress.has_header = true;
    if (stream->sink.header)
        stream->sink.header(stream->sink.context, &stream->header);
    return NULL;
}

uint64_t nettrace_add_type(struct nettrace_stream *stream, struct event_type *type)
{
    type->index = (uint32_t)stream->types.count;
    type->pointer_size = stream->header.pointer_size;
    *array_push(&stream->types) = type;
    if (stream->sink.type)
        stream->sink.type(stream->sink.context, type);
    return stream->types.count;
}

struct error *nettrace_parse_stacks(struct nettrace_stream *stream, struct cursor c)
{
    unsigned pointer_size = stream->header.pointer_size;
    uint32_t id = cursor_u32(&c);
    for (uint32_t count = cursor_u32(&c); count; count--, id++) {
        struct cursor addresses = cursor_split(&c, cursor_u32(&c));
        if (c.overrun)
            break;
        uint32_t depth = (uint32_t)(cursor_left(&addresses) / pointer_size);
        uint64_t *frames = ARENA_NEW(&stream->stack_arena, uint64_t, depth);
        for (uint32_t i = 0; i < depth; i++)
            frames[i] = cursor_pointer(&addresses, pointer_size);

        struct event_stack *stack = ARENA_NEW(&stream->stack_arena, struct event_stack, 1);
        *stack = (struct event_stack){.frames = frames, .depth = depth};
        if (id - 1 < stream->counted_stacks) {
            stream->stacks.items[id - 1] = stack;
            continue;
        }
        *array_push(&stream->stacks) = stack;
        if (id == stream->stacks.count && id == stream->counted_stacks + 1)
            stream->counted_stacks++;
        else
            *map_at(&stream->stack_indexes, id) = stream->stacks.count;
    }
    return c.overrun ? nettrace_damaged("a stack runs past the end of its block") : NULL;
}

void nettrace_note_sequence(struct nettrace_stream *stream, uint64_t capture_thread, uint32_t attempted)
{
    uint64_t *last = map_at(&stream->sequences, capture_thread);
    int32_t gap = (int32_t)(attempted - (uint32_t)*last);
    *last = attempted;
    if (gap > 0 && stream->sink.lost)
        stream->sink.lost(stream->sink.context, (uint64_t)gap);
}

void nettrace_note_sequence_bound(struct nettrace_stream *stream, uint64_t capture_thread, uint32_t at_least)
{
    if ((int32_t)(at_least - (uint32_t)map_get(&stream->sequences, capture_thread)) > 0)
        nettrace_note_sequence(stream, capture_thread, at_least);
}

static void forget_stacks_and_labels(struct nettrace_stream *stream)
{
    map_clear(&stream->stack_indexes);
    map_clear(&stream->label_indexes);
    stream->stacks.count = stream->labels.count = stream->counted_stacks = 0;
}

void nettrace_pass_sequence_point(struct nettrace_stream *stream, int64_t time_ns)
{
    if (stream->sink.sequence_point)
        stream->sink.sequence_point(stream->sink.context, time_ns + stream->delay_ns);
    forget_stacks_and_labels(stream);
    arena_deinit(&stream->stack_arena);
}

void nettrace_forget_threads(struct nettrace_stream *stream)
{
    map_clear(&stream->thread_indexes);
    map_clear(&stream->sequences);
    stream->threads.count = 0;
}

void nettrace_distrust(struct nettrace_stream *stream)
{
    forget_stacks_and_labels(stream);
    if (stream->renumbers_threads)
        nettrace_forget_threads(stream);
}
