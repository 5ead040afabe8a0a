#include "formats/nettrace_writer.h"

#include <time.h>

#include "base/interner.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/nettrace.h"

enum {
    TRACE_VERSION = 4,
    BLOCK_VERSION = 2,
    CAPTURE_THREAD = 1,
    LONGEST_HEADER = 96,
    BLOCK_SIZE = 96 * KIB,
    BYTES_BETWEEN_POINTS = 4 * MIB,
    STACK_BYTES_BETWEEN_POINTS = 768 * KIB,
    STACK_OVERHEAD = 64, // what the interner spends on each
};

// What the next event of a block inherits.
struct previous {
    uint64_t ticks, thread, type_id, stack_id, payload_size;
    uint32_t sequence;
    int32_t processor;
    struct guid activity, related_activity;
};

struct nettrace_writer {
    struct stream_header header;
    struct buffer output;
    uint64_t offset; // in the stream, of the end of `output`
    int64_t time_ns;
    uint32_t sequence;
    uint64_t lost;

    struct interner types;
    struct buffer new_types;

    // Since the last sequence point. A stack's id is one above the interner's, since old readers mistake id 0.
    uint32_t epoch;
    uint64_t epoch_offset;
    struct interner stacks;
    size_t stack_bytes;
    uint32_t written_stacks;

    struct buffer events;
    uint64_t first_ticks;
    struct previous previous;
};

struct nettrace_writer *nettrace_writer_create(void)
{
    struct nettrace_writer *writer = NEW(struct nettrace_writer);
    writer->epoch = 1;
    return writer;
}

void nettrace_writer_destroy(struct nettrace_writer *writer)
{
    if (!writer)
        return;
    buffer_deinit(&writer->output);
    interner_deinit(&writer->types);
    buffer_deinit(&writer->new_types);
    interner_deinit(&writer->stacks);
    buffer_deinit(&writer->events);
    free(writer);
}

struct buffer *nettrace_writer_output(struct nettrace_writer *writer)
{
    return &writer->output;
}

static void put_sized_text(struct buffer *out, const char *text)
{
    buffer_put_u32(out, (uint32_t)strlen(text));
    buffer_puts(out, text);
}

static void put_object_start(struct buffer *out, const char *name, uint32_t version)
{
    buffer_put(out, (const uint8_t[]){NETTRACE_BEGIN, NETTRACE_BEGIN, NETTRACE_NULL}, 3);
    buffer_put_u32(out, version);
    buffer_put_u32(out, version); // the oldest reader
    put_sized_text(out, name);
    buffer_put_u8(out, NETTRACE_END);
}

static void put_wall_clock(struct buffer *out, int64_t unix_ns)
{
    struct tm t;
    gmtime_r(&(time_t){unix_ns / NS_PER_SECOND}, &t);
    int ms = (int)(unix_ns % NS_PER_SECOND / NS_PER_MS);
    const uint16_t parts[] = {t.tm_year + 1900, t.tm_mon + 1, t.tm_wday, t.tm_mday, t.tm_hour, t.tm_min, t.tm_sec, ms};
    buffer_put(out, parts, sizeof parts);
}

void nettrace_writer_begin(struct nettrace_writer *writer, const struct stream_header *header)
{
    struct buffer *out = &writer->output;
    writer->header = *header;
    buffer_puts(out, NETTRACE_MAGIC);
    put_sized_text(out, NETTRACE_SERIALIZER);
    put_object_start(out, "Trace", TRACE_VERSION);
    put_wall_clock(out, header->start_unix_ns);
    buffer_put_u64(out, (uint64_t)header->start_ticks);
    buffer_put_u64(out, NS_PER_SECOND);
    buffer_put_u32(out, header->pointer_size);
    buffer_put_u32(out, header->pid);
    buffer_put_u32(out, header->processors);
    buffer_put_u32(out, header->sample_period_ns);
    buffer_put_u8(out, NETTRACE_END);
    writer->offset = out->size;
}

// Where in the output an unfinished block keeps its size, and where it and its contents begin.
struct open_block {
    size_t start, size_at, contents;
};

static struct open_block begin_block(struct nettrace_writer *writer, const char *name)
{
    struct buffer *out = &writer->output;
    struct open_block block = {.start = out->size};
    put_object_start(out, name, BLOCK_VERSION);
    block.size_at = out->size;
    buffer_put_u32(out, 0);
    buffer_fill(out, 0, -(writer->offset + out->size - block.start) & 3);
    block.contents = out->size;
    return block;
}

static void end_block(struct nettrace_writer *writer, struct open_block block)
{
    struct buffer *out = &writer->output;
    memcpy(out->data + block.size_at, &(uint32_t){(uint32_t)(out->size - block.contents)}, sizeof(uint32_t));
    buffer_put_u8(out, NETTRACE_END);
    writer->offset += out->size - block.start;
}

// Definitions travel as events too. Empties `events`.
static void flush_events(struct nettrace_writer *writer, const char *name, struct buffer *events)
{
    if (!events->size)
        return;
    struct open_block block = begin_block(writer, name);
    buffer_put_u16(&writer->output, NETTRACE_BLOCK_HEADER_SIZE);
    buffer_put_u16(&writer->output, NETTRACE_BLOCK_COMPRESSED);
    buffer_put_u64(&writer->output, writer->first_ticks);
    buffer_put_u64(&writer->output, writer->previous.ticks);
    buffer_put(&writer->output, events->data, events->size);
    end_block(writer, block);
    events->size = 0;
}

static void put_stack(struct buffer *out, struct interned frames, unsigned pointer_size)
{
    buffer_put_u32(out, (uint32_t)(frames.size / sizeof(uint64_t) * pointer_size));
    for (size_t at = 0; at < frames.size; at += sizeof(uint64_t))
        buffer_put(out, frames.data + at, pointer_size);
}

static void flush_stacks(struct nettrace_writer *writer)
{
    uint32_t count = interner_limit(&writer->stacks);
    if (writer->written_stacks == count)
        return;
    struct open_block block = begin_block(writer, "StackBlock");
    buffer_put_u32(&writer->output, writer->written_stacks + 1);
    buffer_put_u32(&writer->output, count - writer->written_stacks);
    while (writer->written_stacks < count)
        put_stack(&writer->output, interner_get(&writer->stacks, writer->written_stacks++),
                  writer->header.pointer_size);
    end_block(writer, block);
}

static void flush_blocks(struct nettrace_writer *writer)
{
    if (!writer->events.size)
        return;
    flush_events(writer, "MetadataBlock", &writer->new_types);
    flush_stacks(writer);
    flush_events(writer, "EventBlock", &writer->events);
    writer->previous = (struct previous){0};
}

// What follows needs nothing from before but the definitions of types.
static void write_sequence_point(struct nettrace_writer *writer)
{
    flush_blocks(writer);
    struct open_block block = begin_block(writer, "SPBlock");
    buffer_put_u64(&writer->output, (uint64_t)writer->header.start_ticks + (uint64_t)writer->time_ns);
    buffer_put_u32(&writer->output, 1);
    buffer_put_u64(&writer->output, CAPTURE_THREAD);
    buffer_put_u32(&writer->output, writer->sequence);
    end_block(writer, block);

    interner_deinit(&writer->stacks);
    writer->stacks = (struct interner){0};
    writer->stack_bytes = writer->written_stacks = 0;
    writer->epoch++;
    writer->epoch_offset = writer->offset;
}

void nettrace_writer_flush(struct nettrace_writer *writer)
{
    flush_blocks(writer);
    if (writer->offset - writer->epoch_offset >= BYTES_BETWEEN_POINTS ||
        writer->stack_bytes >= STACK_BYTES_BETWEEN_POINTS)
        write_sequence_point(writer);
}

static void put_definition(struct buffer *out, const struct event_type *type)
{
    text_encode_utf16z(out, type->provider);
    buffer_put_u32(out, type->id);
    text_encode_utf16z(out, type->name);
    buffer_put_u64(out, type->keywords);
    buffer_put_u32(out, type->version);
    buffer_put_u32(out, type->level);
    buffer_put_u32(out, type->field_count);
    for (uint32_t i = 0; i < type->field_count; i++) {
        buffer_put_u32(out, type->fields[i].type);
        text_encode_utf16z(out, type->fields[i].name);
    }
}

uint32_t nettrace_writer_define(struct nettrace_writer *writer, const struct event_type *type)
{
    SCOPED(buffer) struct buffer definition = {0};
    if (type->definition)
        buffer_put(&definition, type->definition, type->definition_size);
    else
        put_definition(&definition, type);

    uint32_t next_id = interner_limit(&writer->types);
    uint32_t id = interner_add(&writer->types, definition.data, definition.size);
    if (id == next_id) {
        buffer_put_u8(&writer->new_types, NETTRACE_HAS_SIZE);
        buffer_put_varint(&writer->new_types, 0); // the time
        buffer_put_varint(&writer->new_types, sizeof id + definition.size);
        buffer_put_u32(&writer->new_types, id);
        buffer_put(&writer->new_types, definition.data, definition.size);
    }
    return id;
}

void nettrace_writer_lost(struct nettrace_writer *writer, uint64_t count)
{
    writer->lost += count;
}

static inline uint32_t stack_id(struct nettrace_writer *writer, struct event_stack *stack)
{
    if (stack->memo_version != writer->epoch) {
        size_t size = stack->depth * sizeof *stack->frames;
        uint32_t next_id = interner_limit(&writer->stacks);
        uint32_t id = size ? interner_add(&writer->stacks, stack->frames, size) : 0;
        writer->stack_bytes += id == next_id ? size + STACK_OVERHEAD : 0;
        stack->memo = id + 1;
        stack->memo_version = writer->epoch;
    }
    return stack->memo;
}

// An event's header while it is written, into room that has been reserved.
struct draft {
    uint8_t *at;
    uint8_t flags;
};

static inline void put_varint(struct draft *draft, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *draft->at++ = (uint8_t)(value | 0x80);
    *draft->at++ = (uint8_t)value;
}

// These write a part of the header only if it differs from `*previous`.

static inline void put_number(struct draft *draft, uint64_t *previous, uint64_t value, uint8_t flag)
{
    if (value != *previous) {
        put_varint(draft, *previous = value);
        draft->flags |= flag;
    }
}

static inline void put_guid(struct draft *draft, struct guid *previous, const struct guid *guid, uint8_t flag)
{
    if (memcmp(guid, previous, sizeof *guid) != 0) {
        *previous = *guid;
        memcpy(draft->at, guid, sizeof *guid);
        draft->at += sizeof *guid;
        draft->flags |= flag;
    }
}

static inline void put_sequence(struct draft *draft, struct previous *previous, uint32_t sequence, int32_t processor,
                                bool is_first)
{
    uint32_t skipped = sequence - previous->sequence - 1;
    previous->sequence = sequence;
    if (skipped || processor != previous->processor || is_first) {
        put_varint(draft, skipped);
        put_varint(draft, CAPTURE_THREAD);
        put_varint(draft, (uint32_t)(previous->processor = processor));
        draft->flags |= NETTRACE_HAS_CAPTURE_THREAD;
    }
}

// Every event of a recording passes through here.
void nettrace_writer_event(struct nettrace_writer *writer, uint32_t type_id, const struct event *event)
{
    struct buffer *out = &writer->events;
    struct previous *previous = &writer->previous;
    bool is_first = !out->size;
    uint32_t gap = (uint32_t)MIN_OF(writer->lost, INT32_MAX / 2); // a wider one would read as a step back
    writer->lost -= gap;
    writer->sequence += gap + 1;
    writer->time_ns = MAX_OF(writer->time_ns, event->time_ns);
    uint64_t ticks = (uint64_t)writer->header.start_ticks + (uint64_t)writer->time_ns;
    if (is_first)
        writer->first_ticks = ticks;

    uint8_t *start = (uint8_t *)buffer_reserve(out, LONGEST_HEADER + event->payload_size);
    struct draft draft = {start + 1, NETTRACE_IS_SORTED};
    put_number(&draft, &previous->type_id, type_id, NETTRACE_HAS_TYPE);
    put_sequence(&draft, previous, writer->sequence, event->processor, is_first);
    put_number(&draft, &previous->thread, event->thread, NETTRACE_HAS_THREAD);
    put_number(&draft, &previous->stack_id, stack_id(writer, event->stack), NETTRACE_HAS_STACK);
    put_varint(&draft, ticks - previous->ticks);
    previous->ticks = ticks;
    put_guid(&draft, &previous->activity, &event->activity, NETTRACE_HAS_ACTIVITY);
    put_guid(&draft, &previous->related_activity, &event->related_activity, NETTRACE_HAS_RELATED_ACTIVITY);
    put_number(&draft, &previous->payload_size, event->payload_size, NETTRACE_HAS_SIZE);
    *start = draft.flags;
    event_copy_payload(event, draft.at);
    out->size += (size_t)(draft.at - start) + event->payload_size;

    if (out->size >= BLOCK_SIZE || writer->stack_bytes >= STACK_BYTES_BETWEEN_POINTS)
        nettrace_writer_flush(writer);
}
