#include "model/payload.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"

// Steps through the fields of an event, the members of a struct or the elements of an array.
struct payload_walk {
    struct cursor bytes; // `overrun` tells that the payload ended inside a field
    struct cursor payload;
    const struct event_field *fields;
    uint64_t index, count;
    bool repeats;
    uint8_t pointer_size;
    enum payload_dialect dialect;
    uint32_t counts[16]; // the first fields' values, for arrays whose length they hold
};

static bool payload_next(struct payload_walk *walk, struct payload_value *out);
static int64_t payload_value_integer(const struct payload_value *value);

// 0 for a type whose size depends on its value.
static size_t fixed_size(enum field_type type, const struct payload_walk *walk)
{
    static const uint8_t sizes[] = {
        [FIELD_BOOL8] = 1,    [FIELD_CHAR8] = 1, [FIELD_I8] = 1,     [FIELD_U8] = 1,  [FIELD_CHAR16] = 2,
        [FIELD_I16] = 2,      [FIELD_U16] = 2,   [FIELD_BOOL32] = 4, [FIELD_I32] = 4, [FIELD_U32] = 4,
        [FIELD_F32] = 4,      [FIELD_I64] = 8,   [FIELD_U64] = 8,    [FIELD_F64] = 8, [FIELD_FILETIME] = 8,
        [FIELD_DECIMAL] = 16, [FIELD_GUID] = 16};
    if (walk->dialect == PAYLOAD_SELF_DESCRIBING && (type == FIELD_BOOL32 || type == FIELD_DECIMAL))
        return sizes[type == FIELD_BOOL32 ? FIELD_BOOL8 : FIELD_F64];
    if (walk->dialect == PAYLOAD_BOXED && !walk->repeats && field_is_short_integer(type))
        return sizes[FIELD_I32];
    return type == FIELD_POINTER ? walk->pointer_size : type < COUNT_OF(sizes) ? sizes[type] : 0;
}

static bool lies_elsewhere(enum field_type type)
{
    return type == FIELD_NEARBY_ARRAY || type == FIELD_PLACED_ARRAY;
}

static bool is_array(enum field_type type)
{
    return type == FIELD_ARRAY || type == FIELD_COUNTED_ARRAY || type == FIELD_FIXED_ARRAY || lies_elsewhere(type);
}

static struct payload_walk walk_in_dialect(const struct event *event, enum payload_dialect dialect)
{
    return (struct payload_walk){.bytes = event_payload(event),
                                 .payload = event_payload(event),
                                 .fields = event->type->fields,
                                 .count = event->type->field_count,
                                 .pointer_size = event->type->pointer_size,
                                 .dialect = dialect};
}

static bool fits_exactly(struct payload_walk walk)
{
    for (struct payload_value value; payload_next(&walk, &value);)
        continue;
    return !walk.bytes.overrun && !cursor_left(&walk.bytes);
}

// The narrowest is tried first, since a wider field could swallow the start of a string and still fit.
static struct payload_walk payload_walk(const struct event *event)
{
    static const enum payload_dialect dialects[] = {PAYLOAD_SELF_DESCRIBING, PAYLOAD_AS_DESCRIBED, PAYLOAD_BOXED};
    for (size_t i = 0; event->type->may_deviate && i < COUNT_OF(dialects); i++)
        if (fits_exactly(walk_in_dialect(event, dialects[i])))
            return walk_in_dialect(event, dialects[i]);
    return walk_in_dialect(event, PAYLOAD_AS_DESCRIBED);
}

static struct payload_walk payload_walk_inside(const struct payload_value *value)
{
    bool repeats = is_array(value->field->type);
    return (struct payload_walk){.bytes = value->bytes,
                                 .payload = value->payload,
                                 .fields = value->field->members,
                                 .count = repeats ? value->length : value->field->member_count,
                                 .repeats = repeats,
                                 .pointer_size = value->pointer_size,
                                 .dialect = value->dialect};
}

// Moves `bytes` past the members or elements of `value`, which start there.
static void skip_inside(struct payload_value *value, struct cursor *bytes)
{
    value->bytes = *bytes;
    struct payload_walk inside = payload_walk_inside(value);
    size_t element_size = inside.repeats ? fixed_size(inside.fields->type, &inside) : 0;
    if (inside.repeats && inside.count > cursor_left(bytes)) { // also bounds the work for elements of no size
        cursor_fail(bytes);
    } else if (element_size) {
        cursor_skip(bytes, element_size * inside.count);
    } else {
        for (struct payload_value member; payload_next(&inside, &member);)
            continue;
        *bytes = inside.bytes;
    }
}

// Takes the place of an array that lies elsewhere in the payload, and counts the elements there.
static void follow_place(struct payload_value *value, struct cursor *bytes)
{
    size_t offset = cursor_u16(bytes), size = cursor_u16(bytes);
    struct cursor rest = value->payload;
    cursor_skip(&rest, offset + (value->field->type == FIELD_NEARBY_ARRAY ? (size_t)(bytes->at - rest.at) : 0));
    value->bytes = cursor_split(&rest, size);
    value->length = size;
    struct payload_walk inside = payload_walk_inside(value);
    for (struct payload_value element; cursor_left(&inside.bytes) && payload_next(&inside, &element);)
        continue;
    value->length = inside.index;
    if (rest.overrun)
        cursor_fail(bytes);
}

static bool payload_next(struct payload_walk *walk, struct payload_value *out)
{
    struct cursor *bytes = &walk->bytes;
    if (walk->index == walk->count || bytes->overrun)
        return false;
    const struct event_field *field = &walk->fields[walk->repeats ? 0 : walk->index];
    *out = (struct payload_value){.field = field,
                                  .bytes = *bytes,
                                  .payload = walk->payload,
                                  .pointer_size = walk->pointer_size,
                                  .dialect = walk->dialect};
    if (field->type == FIELD_ARRAY)
        out->length = cursor_u16(bytes);
    else if (field->type == FIELD_FIXED_ARRAY)
        out->length = field->length;
    else if (field->type == FIELD_COUNTED_ARRAY && field->length < COUNT_OF(walk->counts))
        out->length = walk->counts[field->length];

    const uint8_t *start = bytes->at;
    if (lies_elsewhere(field->type)) {
        follow_place(out, bytes);
    } else if (field->type == FIELD_STRUCT || is_array(field->type)) {
        skip_inside(out, bytes);
    } else if (field->type == FIELD_VARINT || field->type == FIELD_VARUINT) {
        cursor_varint(bytes);
    } else if (field->type == FIELD_STRING16) {
        cursor_utf16z(bytes);
    } else if (field->type == FIELD_STRING8) {
        cursor_skip(bytes, strnlen((const char *)start, cursor_left(bytes)) + 1);
    } else {
        cursor_skip(bytes, fixed_size(field->type, walk));
    }
    if (bytes->overrun)
        return false;
    if (!lies_elsewhere(field->type))
        out->bytes = cursor_over(start, (size_t)(bytes->at - start));
    if (!walk->repeats && walk->index < COUNT_OF(walk->counts))
        walk->counts[walk->index] = (uint32_t)payload_value_integer(out);
    walk->index++;
    return true;
}

static bool find_in(struct payload_walk walk, const char *name, struct payload_value *out)
{
    for (struct payload_value value; payload_next(&walk, &value);) {
        *out = value;
        if (text_same(value.field->name, name))
            return true;
        if (value.field->type == FIELD_STRUCT && find_in(payload_walk_inside(&value), name, out))
            return true;
    }
    return false;
}

bool payload_find(const struct event *event, const char *name, struct payload_value *out)
{
    return find_in(payload_walk(event), name, out);
}

static int64_t payload_value_integer(const struct payload_value *value)
{
    struct cursor c = value->bytes;
    switch (value->field->type) {
    case FIELD_I8:
        return (int8_t)cursor_u8(&c);
    case FIELD_I16:
        return (int16_t)cursor_u16(&c);
    case FIELD_I32:
        return (int32_t)cursor_u32(&c);
    case FIELD_U8:
    case FIELD_BOOL8:
        return cursor_u8(&c);
    case FIELD_U16:
        return cursor_u16(&c);
    case FIELD_U32:
        return cursor_u32(&c);
    case FIELD_BOOL32:
        return value->dialect == PAYLOAD_SELF_DESCRIBING ? cursor_u8(&c) : cursor_u32(&c);
    case FIELD_I64:
    case FIELD_U64:
        return (int64_t)cursor_u64(&c);
    case FIELD_VARUINT:
        return (int64_t)cursor_varint(&c);
    case FIELD_VARINT: {
        uint64_t zigzag = cursor_varint(&c);
        return (int64_t)(zigzag >> 1 ^ -(zigzag & 1));
    }
    case FIELD_POINTER:
        return (int64_t)cursor_pointer(&c, value->pointer_size);
    default:
        return 0;
    }
}

// System.Decimal: flags with the scale and the sign, the high 32 bits, the low 64.
static double decimal_value(struct cursor c)
{
    uint32_t flags = cursor_u32(&c);
    double high = cursor_u32(&c);
    double magnitude = (high * 0x1p64 + (double)cursor_u64(&c)) / pow(10, flags >> 16 & 0xff);
    return flags >> 31 ? -magnitude : magnitude;
}

static double payload_value_number(const struct payload_value *value)
{
    struct cursor c = value->bytes;
    switch (value->field->type) {
    case FIELD_F32:
        return cursor_f32(&c);
    case FIELD_F64:
        return cursor_f64(&c);
    case FIELD_DECIMAL:
        return value->dialect == PAYLOAD_SELF_DESCRIBING ? cursor_f64(&c) : decimal_value(c);
    case FIELD_U64:
    case FIELD_VARUINT:
        return (double)(uint64_t)payload_value_integer(value);
    default:
        return (double)payload_value_integer(value);
    }
}

static void put_hex(struct buffer *out, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        buffer_put_char(out, "0123456789abcdef"[bytes[i] >> 4]);
        buffer_put_char(out, "0123456789abcdef"[bytes[i] & 15]);
    }
}

void guid_put(struct buffer *out, const struct guid *guid)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < sizeof order; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            buffer_put_char(out, '-');
        put_hex(out, &guid->bytes[order[i]], 1);
    }
}

static bool is_character_array(const struct event_field *field)
{
    return is_array(field->type) && (field->members->type == FIELD_CHAR16 || field->members->type == FIELD_CHAR8);
}

// Appends a value that JSON spells as a string. Returns false for any other.
static bool put_textual(const struct payload_value *value, struct buffer *out)
{
    struct cursor c = value->bytes;
    switch ((is_character_array(value->field) ? value->field->members : value->field)->type) {
    case FIELD_STRING16:
        text_put_utf16(out, cursor_utf16z(&c));
        return true;
    case FIELD_CHAR16:
        text_put_utf16(out, (struct utf16){c.at, cursor_left(&c) / 2});
        return true;
    case FIELD_CHAR8: // the kernel pads its strings with zeros
        buffer_put(out, c.at, strnlen((const char *)c.at, cursor_left(&c)));
        return true;
    case FIELD_STRING8:
        buffer_put(out, c.at, cursor_left(&c) - 1);
        return true;
    case FIELD_GUID:
        guid_put(out, (const struct guid *)c.at);
        return true;
    case FIELD_FILETIME: { // 100 ns ticks since 1601; what lies outside 1678 to 2261 is shown as that end
        int64_t ticks = (int64_t)(cursor_u64(&c) - UINT64_C(116444736000000000)), limit = INT64_MAX / 100;
        buffer_puts(out, format_utc(MAX_OF(MIN_OF(ticks, limit), -limit) * 100).text);
        return true;
    }
    default:
        return false;
    }
}

// The shortest decimal that reads back as the same float: 0.1, not 0.10000000149011612.
static double shortest_float(float value)
{
    char digits[32];
    for (int precision = 6; precision <= 9; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtof(digits, NULL) == value)
            break;
    }
    return strtod(digits, NULL);
}

struct spelling {
    struct buffer scratch;
    bool (*is_secret)(const struct event_field *field); // or NULL
};

static void spelling_deinit(struct spelling *how)
{
    buffer_deinit(&how->scratch);
}

static bool may_hold_text(const struct event_field *field)
{
    if (is_array(field->type))
        return is_character_array(field) || field->members->type == FIELD_U8 || may_hold_text(field->members);
    return field->type == FIELD_STRING16 || field->type == FIELD_STRING8;
}

static void value_json(const struct payload_value *value, struct json *json, struct spelling *how);

static void walk_json(struct payload_walk *walk, struct json *json, struct spelling *how)
{
    for (struct payload_value value; payload_next(walk, &value);) {
        // EventSource.Write wraps its fields in a struct without a name.
        if (!walk->repeats && value.field->type == FIELD_STRUCT && !*value.field->name) {
            struct payload_walk inside = payload_walk_inside(&value);
            walk_json(&inside, json, how);
            continue;
        }
        if (!walk->repeats)
            json_key(json, value.field->name);
        value_json(&value, json, how);
    }
}

static void value_json(const struct payload_value *value, struct json *json, struct spelling *how)
{
    enum field_type type = value->field->type;
    struct buffer *scratch = &how->scratch;
    scratch->size = 0;
    if (how->is_secret && may_hold_text(value->field) && how->is_secret(value->field)) {
        json_string(json, "[redacted]");
    } else if (put_textual(value, scratch)) {
        json_string_sized(json, buffer_text(scratch), scratch->size);
    } else if (type == FIELD_STRUCT || is_array(type)) {
        struct payload_walk inside = payload_walk_inside(value);
        json_open(json, inside.repeats ? '[' : '{');
        walk_json(&inside, json, how);
        json_close(json, inside.repeats ? ']' : '}');
    } else if (type == FIELD_BOOL8 || type == FIELD_BOOL32) {
        json_bool(json, payload_value_integer(value) != 0);
    } else if (type == FIELD_F32) {
        json_number(json, shortest_float((float)payload_value_number(value)));
    } else if (type == FIELD_F64 || type == FIELD_DECIMAL) {
        json_number(json, payload_value_number(value));
    } else if (type == FIELD_U64 || type == FIELD_VARUINT || type == FIELD_POINTER) {
        json_unsigned(json, (uint64_t)payload_value_integer(value));
    } else {
        json_integer(json, payload_value_integer(value));
    }
}

void payload_value_text(const struct payload_value *value, struct buffer *out)
{
    SCOPED(spelling) struct spelling how = {0};
    if (!put_textual(value, out))
        value_json(value, &(struct json){.out = out}, &how);
}

int64_t payload_integer(const struct event *event, const char *name)
{
    struct payload_value value;
    return payload_find(event, name, &value) ? payload_value_integer(&value) : 0;
}

double payload_number(const struct event *event, const char *name)
{
    struct payload_value value;
    return payload_find(event, name, &value) ? payload_value_number(&value) : 0;
}

void payload_text(const struct event *event, const char *name, struct buffer *out)
{
    struct payload_value value;
    if (payload_find(event, name, &value))
        payload_value_text(&value, out);
}

void payload_json(const struct event *event, struct json *json)
{
    payload_json_redacted(event, NULL, json);
}

void payload_json_redacted(const struct event *event, bool (*is_secret)(const struct event_field *field),
                           struct json *json)
{
    SCOPED(spelling) struct spelling how = {.is_secret = is_secret};
    struct payload_walk walk = payload_walk(event);
    json_open(json, '{');
    walk_json(&walk, json, &how);
    bool misfits = walk.bytes.overrun || (event->type->may_deviate && cursor_left(&walk.bytes));
    if (event->payload_size && (misfits || !walk.count) && !is_secret) {
        how.scratch.size = 0;
        put_hex(&how.scratch, event->payload, event->payload_size);
        json_text_member(json, "_raw", buffer_text(&how.scratch));
    }
    json_close(json, '}');
}
