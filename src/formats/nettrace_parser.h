// Reads nettrace 4, 5 and 6 from bytes that its caller feeds it, in pieces of any size. It never waits and never seeks.
//
// Events reach the sink a whole block at a time, in the stream's order, which is not time order. Memory is one block,
// the event types, the living threads, and the stacks since the last sequence point.
#pragma once
#include "base/buffer.h"
#include "base/error.h"
#include "model/event.h"

struct nettrace_parser;

// Copies `sink`.
struct nettrace_parser *nettrace_parser_create(const struct event_sink *sink);
void nettrace_parser_destroy(struct nettrace_parser *parser);
DEFINE_AUTO(nettrace_parser)

// After an error, and after the stream's end tag, further bytes are ignored. What was delivered before an error holds.
struct error *nettrace_parser_feed(struct nettrace_parser *parser, const void *data, size_t size);

// Adds `delay_ns` to every time, for a stream that is laid behind another.
void nettrace_parser_delay(struct nettrace_parser *parser, int64_t delay_ns);

// From here on, damage behind the header is no error: the parser counts it, and looks for the next sound block.
void nettrace_parser_tolerate_damage(struct nettrace_parser *parser);

// With damage tolerated, call this after the last byte. A damaged size may have made the parser wait for more than
// there is, with sound blocks behind it.
void nettrace_parser_finish(struct nettrace_parser *parser);

// After the header: appends the end tag that makes a whole file of the stream's first `whole_bytes`.
void nettrace_parser_put_end(const struct nettrace_parser *parser, struct buffer *out);

struct nettrace_progress {
    bool has_header;
    bool ended;           // the end tag has come: the stream is whole
    uint64_t whole_bytes; // the length of the prefix that has been dealt with: it ends where a block does
    uint64_t events;
    uint64_t missing_stacks; // events that named a stack which the stream did not hold

    uint64_t damaged_places;
    uint64_t first_damage_offset;
    const char *first_damage;
};
const struct nettrace_progress *nettrace_parser_progress(const struct nettrace_parser *parser);
