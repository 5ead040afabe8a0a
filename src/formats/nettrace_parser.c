#include "formats/nettrace_parser.h"

#include "formats/nettrace.h"
#include "formats/nettrace_stream.h"

enum { LOOKAHEAD = 128 }; // holds the start of any block, up to its size

struct nettrace_parser {
    struct nettrace_stream stream;
    const struct nettrace_framing *framing; // once the version is known
    bool failed, tolerates_damage;
    bool searching; // for the first sound block behind some damage
    uint64_t end_offset;
    struct buffer pending; // the start of a block whose rest has not come
    size_t wanted;         // how long `pending` must be for another try to be worthwhile
};

struct nettrace_parser *nettrace_parser_create(const struct event_sink *sink)
{
    struct nettrace_parser *parser = NEW(struct nettrace_parser);
    parser->stream.sink = *sink;
    return parser;
}

void nettrace_parser_destroy(struct nettrace_parser *parser)
{
    if (!parser)
        return;
    buffer_deinit(&parser->pending);
    nettrace_stream_deinit(&parser->stream);
    free(parser);
}

const struct nettrace_progress *nettrace_parser_progress(const struct nettrace_parser *parser)
{
    return &parser->stream.progress;
}

void nettrace_parser_delay(struct nettrace_parser *parser, int64_t delay_ns)
{
    parser->stream.delay_ns = MIN_OF(delay_ns, NETTRACE_MAX_TIME_NS);
}

void nettrace_parser_tolerate_damage(struct nettrace_parser *parser)
{
    parser->tolerates_damage = true;
}

void nettrace_parser_put_end(const struct nettrace_parser *parser, struct buffer *out)
{
    buffer_put(out, parser->framing->end_tag, parser->framing->end_tag_size);
}

static void note_damage(struct nettrace_parser *parser, uint64_t offset, const char *what)
{
    if (!parser->stream.progress.damaged_places++) {
        parser->stream.progress.first_damage = arena_strdup(&parser->stream.type_arena, what);
        parser->stream.progress.first_damage_offset = offset;
    }
}

static bool is_done(const struct nettrace_parser *parser)
{
    return parser->stream.progress.ended && !parser->tolerates_damage;
}

// The functions below leave `c->overrun` set, and return no error, when they need more bytes.

static struct error *take_preamble(struct nettrace_parser *parser, struct cursor *c)
{
    if (!nettrace_take_expected(c, NETTRACE_MAGIC, strlen(NETTRACE_MAGIC)))
        return nettrace_damaged("the stream does not begin with \"" NETTRACE_MAGIC "\"");
    uint32_t size = cursor_u32(c);
    parser->framing = size ? &nettrace_v4_framing : &nettrace_v6_framing;
    if (size && (size != strlen(NETTRACE_SERIALIZER) || !nettrace_take_expected(c, NETTRACE_SERIALIZER, size)))
        return nettrace_damaged("the header names an unknown serializer");
    if (size)
        return NULL;
    uint32_t version = cursor_u32(c);
    if (!c->overrun && version != 6)
        return nettrace_newer_format(version);
    parser->stream.minor_version = cursor_u32(c);
    return NULL;
}

// Parses the block at the start of `*c`, if it is all there. If not, sets `parser->wanted`.
static struct error *take_block(struct nettrace_parser *parser, struct cursor *c)
{
    struct nettrace_progress *progress = &parser->stream.progress;
    size_t available = cursor_left(c);
    if (!progress->has_header)
        TRY(take_preamble(parser, c));
    size_t preamble = available - cursor_left(c);
    struct nettrace_block block = {0};
    if (!c->overrun)
        TRY(parser->framing->take_block(&parser->stream, c, progress->whole_bytes, parser->searching, &block));
    parser->wanted = block.size ? preamble + block.size : available + 1;
    if (c->overrun)
        return NULL;
    if (!block.parse) {
        progress->ended = true;
        parser->end_offset = progress->whole_bytes;
        parser->searching = parser->tolerates_damage; // damage can look like an end tag
        return NULL;
    }
    TRY(block.parse(&parser->stream, block.contents));
    progress->whole_bytes += parser->wanted;
    parser->searching = false;
    if (progress->ended)
        note_damage(parser, parser->end_offset, "an end tag stands before the end");
    progress->ended = false;
    return NULL;
}

// Moves `*c` to the next byte that could begin a block.
static void skip_damage(struct nettrace_parser *parser, struct cursor *c, const struct error *damage)
{
    struct nettrace_stream *stream = &parser->stream;
    if (!parser->searching)
        note_damage(parser, stream->progress.whole_bytes, damage->message);
    parser->searching = true;
    nettrace_distrust(stream);

    size_t skipped = 1 + parser->framing->skippable(stream, cursor_over(c->at + 1, cursor_left(c) - 1));
    cursor_skip(c, skipped);
    stream->progress.whole_bytes += skipped;
}

// Parses the whole blocks in `*c`, and leaves it at the first that is not whole.
static struct error *take_blocks(struct nettrace_parser *parser, struct cursor *c)
{
    while (cursor_left(c) && !is_done(parser)) {
        struct cursor attempt = *c;
        struct error *err = take_block(parser, &attempt);
        if (err && parser->tolerates_damage && parser->stream.progress.has_header) {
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

    // Only a block that straddles two pieces is copied.
    while (pending->size && cursor_left(&fresh) && !is_done(parser)) {
        size_t missing = parser->wanted - pending->size;
        size_t count = MIN_OF(cursor_left(&fresh), pending->size < LOOKAHEAD ? MAX_OF(missing, LOOKAHEAD) : missing);
        buffer_put(pending, cursor_take(&fresh, count), count);
        if (pending->size < parser->wanted)
            return NULL;
        struct cursor joined = cursor_over(pending->data, pending->size);
        TRY(take_blocks(parser, &joined));
        buffer_consume(pending, pending->size - cursor_left(&joined));
    }
    TRY(take_blocks(parser, &fresh));
    if (!is_done(parser))
        buffer_put(pending, fresh.at, cursor_left(&fresh));
    return NULL;
}

void nettrace_parser_finish(struct nettrace_parser *parser)
{
    struct nettrace_progress *progress = &parser->stream.progress;
    struct cursor rest = cursor_over(parser->pending.data, parser->pending.size);
    parser->pending.size = 0;
    if (!parser->tolerates_damage || !progress->has_header)
        return;
    const struct nettrace_framing *framing = parser->framing;
    while (!progress->ended && framing->hides_block(&parser->stream, rest)) {
        AUTO(error) struct error *damage = nettrace_damaged("a block is longer than the file");
        skip_damage(parser, &rest, damage);
        error_destroy(take_blocks(parser, &rest));
    }
    uint64_t size = progress->whole_bytes + cursor_left(&rest);
    if (progress->ended && !framing->may_trail && size > parser->end_offset + framing->end_tag_size) {
        progress->ended = false;
        progress->whole_bytes = parser->end_offset;
    }
}
