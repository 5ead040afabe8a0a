// Inside the nettrace parser: what it knows of a stream so far, and the parts that every version of the format shares.
//
// nettrace_parser.c cuts bytes into blocks and gets past damage. nettrace_v4.c and nettrace_v6.c know how their version
// frames a block and what the blocks hold, but for events, which nettrace_events.c reads for both.
#pragma once
#include "base/arena.h"
#include "base/array.h"
#include "base/interner.h"
#include "base/map.h"
#include "base/units.h"
#include "formats/nettrace_parser.h"

// Times stay within this, so that adding or subtracting a few cannot overflow.
#define NETTRACE_MAX_TIME_NS (INT64_C(1) << 60)

struct nettrace_thread {
    uint64_t id;
    uint32_t process;
};

// What a list of labels says of the events that refer to it.
struct nettrace_labels {
    struct guid activity, related_activity;
    uint32_t overrides; // of their type: an id in the stream's `overrides`, or 0
};

// Each replaces what a type's definition says, unless it is -1. Interned as bytes, so it has no padding.
struct nettrace_overrides {
    int64_t opcode, level, version, keywords;
};

struct nettrace_stream {
    struct event_sink sink;
    struct nettrace_progress progress;
    struct stream_header header;
    int64_t delay_ns;

    struct arena type_arena;
    ARRAY(struct event_type *) types;
    struct map type_indexes; // the stream's id -> index + 1

    struct arena stack_arena;
    ARRAY(struct event_stack *) stacks;
    struct map stack_indexes; // the stream's id -> index + 1, unless the id is that number itself
    uint32_t counted_stacks;  // ids 1 to this came first and in order, as runtimes write them
    struct event_stack no_stack;

    struct map sequences; // capture thread -> its last sequence number

    // From version 6 on.
    uint32_t minor_version;
    ARRAY(struct nettrace_thread) threads;
    struct map thread_indexes; // the stream's index -> ours + 1
    bool renumbers_threads;    // at its sequence points
    ARRAY(struct nettrace_labels) labels;
    struct map label_indexes;
    struct interner overrides;
    struct map variants; // a type's index and an id in `overrides` -> the index + 1 of the type with them applied
};

void nettrace_stream_deinit(struct nettrace_stream *stream);

typedef struct error *nettrace_block_parser(struct nettrace_stream *stream, struct cursor contents);

struct nettrace_block {
    nettrace_block_parser *parse; // NULL for the end of the stream
    struct cursor contents;
    size_t size; // with its frame. Known before the contents have come
};

// How a version of the format lays out its blocks.
struct nettrace_framing {
    // Takes the block at the start of `*c`, which is `offset` bytes into the file. With too few bytes, leaves
    // `c->overrun` set and returns no error. The end tag is left in `*c`, and `after_damage` it is not believed.
    struct error *(*take_block)(const struct nettrace_stream *stream, struct cursor *c, uint64_t offset,
                                bool after_damage, struct nettrace_block *out);
    // How many bytes at the start of `c` begin no block.
    size_t (*skippable)(const struct nettrace_stream *stream, struct cursor c);
    // Whether a block starts inside what was taken for the start of a longer one.
    bool (*hides_block)(const struct nettrace_stream *stream, struct cursor c);
    const char *end_tag;
    size_t end_tag_size;
    bool may_trail; // bytes behind the end tag are in order
};
extern const struct nettrace_framing nettrace_v4_framing, nettrace_v6_framing;

struct error *nettrace_damaged(const char *what);
struct error *nettrace_newer_format(uint32_t version);

// Returns false if other bytes are there, and true if they are these or have yet to come.
bool nettrace_take_expected(struct cursor *c, const void *expected, size_t size);

// Takes the time, the clock and the pointer size, with which a header begins. Once the caller has added the rest,
// nettrace_begin checks the header and announces it.
void nettrace_take_clock(struct cursor *c, struct stream_header *out);
struct error *nettrace_begin(struct nettrace_stream *stream);

// Announces a type that lives in `type_arena`, and returns its index + 1.
uint64_t nettrace_add_type(struct nettrace_stream *stream, struct event_type *type);

nettrace_block_parser nettrace_parse_stacks, nettrace_parse_v4_definitions, nettrace_parse_v4_events,
    nettrace_parse_v6_events;

// Each capture thread numbers the events that it tries to write, so a gap is a loss. A number that goes back is a new
// thread with an old id.
void nettrace_note_sequence(struct nettrace_stream *stream, uint64_t capture_thread, uint32_t attempted);
void nettrace_note_sequence_bound(struct nettrace_stream *stream, uint64_t capture_thread, uint32_t at_least);

// Announces a sequence point, and ends the life of stacks and labels.
void nettrace_pass_sequence_point(struct nettrace_stream *stream, int64_t time_ns);
void nettrace_forget_threads(struct nettrace_stream *stream);

// After damage. A sequence point may be gone, and a wrong stack or thread is worse than none.
void nettrace_distrust(struct nettrace_stream *stream);

// False for a time that no recording can have.
static inline bool nettrace_ticks_to_ns(const struct stream_header *header, uint64_t ticks, int64_t *out_ns)
{
    int64_t elapsed = (int64_t)(ticks - (uint64_t)header->start_ticks);
    if (header->ticks_per_second == NS_PER_SECOND) {
        *out_ns = elapsed;
        return elapsed > -NETTRACE_MAX_TIME_NS && elapsed < NETTRACE_MAX_TIME_NS;
    }
    __extension__ __int128 ns = (__int128)elapsed * NS_PER_SECOND / header->ticks_per_second;
    *out_ns = (int64_t)ns;
    return ns > -NETTRACE_MAX_TIME_NS && ns < NETTRACE_MAX_TIME_NS;
}

static inline void nettrace_take_guid(struct cursor *c, struct guid *out)
{
    const uint8_t *bytes = cursor_take(c, sizeof *out);
    if (bytes)
        memcpy(out, bytes, sizeof *out);
}
