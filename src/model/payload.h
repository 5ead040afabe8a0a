// Decodes an event's payload by its type's fields. Code that knows a layout by heart uses event_payload instead.
#pragma once
#include "base/json.h"
#include "model/event.h"

// An EventSource does not always write a value as its metadata describes it, and nothing but the payload's size tells.
enum payload_dialect {
    PAYLOAD_AS_DESCRIBED,
    PAYLOAD_SELF_DESCRIBING, // as by EventSource.Write: a truth value is one byte, and a decimal is a double
    PAYLOAD_BOXED,           // as by WriteEvent(int, object[]): a short enumeration has four bytes
};

// One field of one event.
struct payload_value {
    const struct event_field *field;
    struct cursor bytes;   // exactly the value's; for an array, its elements'
    uint64_t length;       // an array's
    struct cursor payload; // the whole event's, into which a member may point
    uint8_t pointer_size;
    enum payload_dialect dialect;
};

// Finds a field by name, in any letter case, inside structs too.
bool payload_find(const struct event *event, const char *name, struct payload_value *out);

// Appends any value: a string as it is, a struct or array as JSON.
void payload_value_text(const struct payload_value *value, struct buffer *out);

// A number or truth value of any width, or any value as text. A field that is not there gives 0, or appends nothing.
int64_t payload_integer(const struct event *event, const char *name);
double payload_number(const struct event *event, const char *name);
void payload_text(const struct event *event, const char *name, struct buffer *out);

// Every field, as one object. A payload that has no description, or does not fit it, also gets `_raw`, in hexadecimal.
void payload_json(const struct event *event, struct json *json);

// The same without `_raw`, and with "[redacted]" for each string, and array of bytes, whose field `is_secret`.
void payload_json_redacted(const struct event *event, bool (*is_secret)(const struct event_field *field),
                           struct json *json);

// 8-4-4-4-12 hexadecimal digits.
void guid_put(struct buffer *out, const struct guid *guid);
