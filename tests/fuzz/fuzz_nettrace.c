// The parser must see the same events however the stream is cut into pieces, and whether or not they come in
// batches.
#include "formats/nettrace_parser.h"
#include "memory_file.h"

static void mix(void *context, const struct event *event)
{
    uint64_t *digest = context;
    *digest = *digest * 31 + (uint64_t)event->time_ns + event->thread + event->type->id + event->sorted;
    for (uint32_t i = 0; i < event->payload_size; i++)
        *digest += event->payload[i];
    for (uint32_t i = 0; i < event->stack->depth; i++)
        *digest += event->stack->frames[i];
}

static void mix_batch(void *digest, const struct event *events, size_t count)
{
    for (size_t i = 0; i < count; i++)
        mix(digest, &events[i]);
}

static void mix_loss(void *context, uint64_t count)
{
    uint64_t *digest = context;
    *digest = *digest * 31 + count;
}

static uint64_t parse(const uint8_t *data, size_t size, size_t piece, bool in_batches)
{
    uint64_t digest = 0;
    struct event_sink sink = {&digest, .event = mix, .lost = mix_loss, .batch = in_batches ? mix_batch : NULL};
    AUTO(nettrace_parser) struct nettrace_parser *parser = nettrace_parser_create(&sink);
    nettrace_parser_tolerate_damage(parser);
    for (size_t at = 0; at < size; at += piece)
        error_destroy(nettrace_parser_feed(parser, data + at, MIN_OF(piece, size - at)));
    nettrace_parser_finish(parser);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (parse(data, size, size, true) != parse(data, size, 1 + size % 97, false))
        abort();
    return 0;
}
