// The many events that tell of operations, read into one form. capture/diagnostic_specs.c asks for most of them.
#pragma once
#include "base/array.h"
#include "base/buffer.h"
#include "model/event.h"
#include "model/operation.h"

// What an event may say. One that it does not say is empty.
enum operation_text {
    SAYS_SOURCE,
    SAYS_NAME,   // of an activity
    SAYS_METHOD, // HTTP's
    SAYS_DETAIL, // a path, a URL or a statement
    SAYS_QUERY,
    SAYS_ROUTE_VALUES,
    SAYS_DATABASE,
    SAYS_TRACE_ID,
    SAYS_ID, // the same in a start and its stop. Without it, they share the event's activity id
    SAYS_STATUS,
    SAYS_DURATION,
    SAYS_TAGS,
    SAYS_COUNT,
};

enum operation_step {
    STEP_NONE,
    STEP_START,
    STEP_STOP,
    STEP_NOTE, // more about the innermost operation of this kind
};

struct operation_event {
    enum operation_step step;
    enum operation_kind kind;
    bool is_span;    // of an ActivitySource
    bool has_routed; // SAYS_ROUTE_VALUES is known, even if it is empty
    bool failed;
    uint32_t status;
    int64_t duration_ns; // at the stop of a span, or 0
};

// A zeroed reader is ready.
struct operation_reader {
    ARRAY(const struct event_reading *) readings; // by `event_type.index`
    struct buffer texts[SAYS_COUNT], event_name;
};

void operation_reader_deinit(struct operation_reader *reader);

// Ask once for each type, before its events.
bool operation_reader_wants(struct operation_reader *reader, const struct event_type *type);

struct operation_event operation_reader_read(struct operation_reader *reader, const struct event *event);

// Of the event that was last read.
static inline const char *operation_reader_text(struct operation_reader *reader, enum operation_text text)
{
    return reader->texts[text].size ? buffer_text(&reader->texts[text]) : "";
}

#define SOURCE_ENTITY_FRAMEWORK "EF Core"

// Whether a source's statements are in MySQL's dialect.
bool operation_source_is_mysql(const char *source);
