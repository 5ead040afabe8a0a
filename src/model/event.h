// Events as a trace holds them: a type, a time, a thread, a stack and a payload that nobody has decoded yet.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/cursor.h"

// The numbers below 64 are nettrace's type codes. The others occur only in built-in layouts.
enum field_type {
    FIELD_STRUCT = 1,
    FIELD_BOOL32 = 3,
    FIELD_CHAR16 = 4,
    FIELD_I8 = 5,
    FIELD_U8 = 6,
    FIELD_I16 = 7,
    FIELD_U16 = 8,
    FIELD_I32 = 9,
    FIELD_U32 = 10,
    FIELD_I64 = 11,
    FIELD_U64 = 12,
    FIELD_F32 = 13,
    FIELD_F64 = 14,
    FIELD_DECIMAL = 15,
    FIELD_FILETIME = 16,
    FIELD_GUID = 17,
    FIELD_STRING16 = 18, // UTF-16 with a zero unit behind it
    FIELD_ARRAY = 19,    // a 16-bit count, then the elements
    FIELD_VARINT = 20,
    FIELD_VARUINT = 21,
    FIELD_FIXED_ARRAY = 22,
    FIELD_CHAR8 = 23,
    FIELD_NEARBY_ARRAY = 24, // 16 bits each of where the elements are, counted from behind this field, and their bytes
    FIELD_PLACED_ARRAY = 25, // the same, counted from the start of the payload
    FIELD_BOOL8 = 26,
    FIELD_POINTER = 64,
    FIELD_STRING8,
    FIELD_COUNTED_ARRAY, // an earlier field of the same struct holds the count
};

static inline bool field_is_short_integer(enum field_type type)
{
    return type == FIELD_I8 || type == FIELD_U8 || type == FIELD_I16 || type == FIELD_U16;
}

struct event_field {
    const char *name;
    enum field_type type;
    const struct event_field *members; // a struct's members, or an array's one element
    uint32_t member_count;
    uint32_t length; // FIELD_COUNTED_ARRAY: the index of the field with the count. FIELD_FIXED_ARRAY: the count
};

struct event_type {
    uint32_t index; // counts up from 0 within one stream
    const char *provider;
    const char *name; // empty for the runtime's own events, until decode/layouts.h names them
    uint32_t id, version, level, opcode;
    uint64_t keywords;
    const struct event_field *fields;
    uint32_t field_count;
    uint8_t pointer_size;
    bool may_deviate; // a field's real size may not be its type's: see `enum payload_dialect`

    // The definition as the stream spelled it, from the provider's name on, for writing it again unchanged.
    const uint8_t *definition;
    size_t definition_size;

    // Set by decode/layouts.h.
    uint32_t known;    // an `enum known_event`, or 0
    const char *alias; // the name that PerfView shows, or NULL
};

// Many events share one of these. It lives until the stream's next sequence point.
struct event_stack {
    const uint64_t *frames; // addresses, leaf first
    uint32_t depth;
    uint32_t memo, memo_version, memo_space; // zero at first: for the consumer, to remember what it made of this stack
};

struct guid {
    uint8_t bytes[16];
};

// Everything that an event points to, but for its type, is borrowed for the call that delivers it.
struct event {
    const struct event_type *type;
    struct event_stack *stack; // never NULL: no stack is an empty one
    const uint8_t *payload;
    uint32_t payload_size;
    int32_t processor;
    int64_t time_ns; // since the start of the stream
    uint64_t thread;
    uint32_t process; // 0 unless the header `names_processes`
    bool sorted;      // no later event of the stream is older
    struct guid activity, related_activity;
};

static inline struct cursor event_payload(const struct event *event)
{
    return cursor_over(event->payload, event->payload_size);
}

// Most events are samples, and a call of memcpy would be most of what it costs to pass one on.
static inline void event_copy_payload(const struct event *event, void *to)
{
    if (event->payload_size == sizeof(uint32_t))
        memcpy(to, event->payload, sizeof(uint32_t));
    else if (event->payload_size)
        memcpy(to, event->payload, event->payload_size);
}

struct stream_header {
    int64_t start_unix_ns; // the wall clock at time 0, to the millisecond
    int64_t start_ticks;   // the source's own clock at time 0: on Linux, CLOCK_MONOTONIC in nanoseconds
    int64_t ticks_per_second;
    uint32_t pid, processors;
    uint32_t sample_period_ns; // what the runtime aims for, not what it achieves
    uint8_t pointer_size;
    bool names_processes; // each event says whose it is, and `pid` may be 0
};

// Receives a stream of events. Only `event` is required.
struct event_sink {
    void *context;
    void (*header)(void *context, const struct stream_header *header);
    // Comes before the type's first event. The type lives as long as its source, and the sink may fill in its names.
    void (*type)(void *context, struct event_type *type);
    void (*event)(void *context, const struct event *event);
    // The source dropped `count` events before they reached the stream.
    void (*lost)(void *context, uint64_t count);
    // No later event is older than `time_ns`, and every stack so far ends its life.
    void (*sequence_point)(void *context, int64_t time_ns);
    void (*thread_name)(void *context, uint64_t thread, const char *name);
    // A faster `event`, which a source may call in its place: one or more events in a row that have the same type.
    void (*batch)(void *context, const struct event *events, size_t count);
};
