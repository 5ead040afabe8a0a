// The parser must see the same events however the stream is cut into pieces.
#include "formats/nettrace_parser.h"
#include "memory_file.h"

static void mix(void *context, const struct event *event)
{
    uint64_t *digest = context;
    *digest = *digest * 31 + (uint64_t)event->time_ns + event->thread + event->type->id;
    for (uint32_t i = 0; i < event->payload_size; i++)
        *digest += event->payload[i];
    for (uint32_t i = 0; i < event->stack->depth; i++)
        *digest += event->stack->frames[i];
}

static uint64_t parse(const uint8_t *data, size_t size, size_t piece)
{
    uint64_t digest = 0;
    AUTO(nettrace_parser)
    struct nettrace_parser *parser = nettrace_parser_create(&(struct event_sink){&digest, .event = mix});
    nettrace_parser_tolerate_damage(parser);
    for (size_t at = 0; at < size; at += piece)
        error_destroy(nettrace_parser_feed(parser, data + at, MIN_OF(piece, size - at)));
    nettrace_parser_finish(parser);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (parse(data, size, size) != parse(data, size, 1 + size % 97))
        abort();
    return 0;
}
