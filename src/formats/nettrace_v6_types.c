// The definition of an event type in nettrace 6.
#include "base/text.h"
#include "formats/nettrace_types.h"

enum { MAX_NESTING = 16, SMALLEST_FIELD = 4 };

enum property {
    PROPERTY_OPCODE = 1,
    PROPERTY_KEYWORDS = 3,
    PROPERTY_TEMPLATE = 4,
    PROPERTY_DESCRIPTION = 5,
    PROPERTY_PAIR = 6,
    PROPERTY_PROVIDER_GUID = 7,
    PROPERTY_LEVEL = 8,
    PROPERTY_VERSION = 9,
};

struct field_parser {
    struct arena *arena;
    bool is_universal; // those providers describe a counted string as one character
    bool in_array;
    int depth;
};

static const char *take_text(struct arena *arena, struct cursor *c)
{
    struct cursor text = nettrace_v6_take_string(c);
    return arena_copy(arena, text.at, cursor_left(&text));
}

static void parse_members(struct field_parser parser, struct cursor *c, struct event_field *parent);

static void parse_field_type(struct field_parser parser, struct cursor *c, struct event_field *field)
{
    static const struct event_field character = {"", FIELD_CHAR8};
    uint8_t code = cursor_u8(c);
    bool lies_elsewhere = code == FIELD_NEARBY_ARRAY || code == FIELD_PLACED_ARRAY;
    if (parser.depth++ > MAX_NESTING || (code != FIELD_STRUCT && (code < FIELD_BOOL32 || code > FIELD_BOOL8))) {
        cursor_fail(c);
        return;
    }
    field->type = (enum field_type)code;
    if (code == FIELD_STRUCT) {
        parse_members(parser, c, field);
    } else if (code == FIELD_CHAR8 && parser.is_universal && !parser.in_array) {
        *field = (struct event_field){field->name, FIELD_ARRAY, &character, 1};
    } else if (code == FIELD_ARRAY || code == FIELD_FIXED_ARRAY || lies_elsewhere) {
        struct event_field *element = ARENA_NEW(parser.arena, struct event_field, 1);
        element->name = "";
        parse_field_type((struct field_parser){parser.arena, .in_array = true, .depth = parser.depth}, c, element);
        *field = (struct event_field){field->name, field->type, element, 1};
        field->length = code == FIELD_FIXED_ARRAY ? cursor_u16(c) : 0;
    }
    // Such an element would let a few bytes of payload stand for any amount of output.
    bool is_empty = (code == FIELD_STRUCT && !field->member_count) || (code == FIELD_FIXED_ARRAY && !field->length);
    if (parser.in_array && (is_empty || lies_elsewhere))
        cursor_fail(c);
}

static void parse_members(struct field_parser parser, struct cursor *c, struct event_field *parent)
{
    uint16_t count = cursor_u16(c);
    if (count > cursor_left(c) / SMALLEST_FIELD) {
        cursor_fail(c);
        return;
    }
    struct event_field *members = ARENA_NEW(parser.arena, struct event_field, count);
    for (uint32_t i = 0; i < count && !c->overrun; i++) {
        struct cursor field = cursor_split(c, cursor_u16(c));
        members[i].name = take_text(parser.arena, &field);
        parse_field_type(parser, &field, &members[i]);
        if (field.overrun)
            cursor_fail(c);
    }
    parent->members = members;
    parent->member_count = count;
}

// A property has no size, so an unknown one hides those behind it.
static void parse_properties(struct cursor c, struct event_type *type)
{
    while (cursor_left(&c)) {
        switch (cursor_u8(&c)) {
        case PROPERTY_OPCODE:
            type->opcode = cursor_u8(&c);
            break;
        case PROPERTY_KEYWORDS:
            type->keywords = cursor_u64(&c);
            break;
        case PROPERTY_LEVEL:
            type->level = cursor_u8(&c);
            break;
        case PROPERTY_VERSION:
            type->version = cursor_u8(&c);
            break;
        case PROPERTY_PROVIDER_GUID:
            cursor_skip(&c, sizeof(struct guid));
            break;
        case PROPERTY_PAIR:
            nettrace_v6_take_string(&c);
            __attribute__((fallthrough));
        case PROPERTY_TEMPLATE:
        case PROPERTY_DESCRIPTION:
            nettrace_v6_take_string(&c);
            break;
        default:
            return;
        }
    }
}

struct event_type *nettrace_v6_type_parse(struct arena *arena, struct cursor definition)
{
    struct cursor *c = &definition;
    struct event_type *type = ARENA_NEW(arena, struct event_type, 1);
    type->provider = take_text(arena, c);
    type->id = (uint32_t)cursor_varint(c);
    type->name = take_text(arena, c);
    if (c->overrun)
        return NULL;

    struct event_field all = {0};
    struct cursor fields = *c;
    parse_members((struct field_parser){arena, text_starts_with(type->provider, "Universal.")}, &fields, &all);
    if (!fields.overrun) {
        type->fields = all.members;
        type->field_count = all.member_count;
    }
    for (uint16_t count = cursor_u16(c); count && !c->overrun; count--)
        cursor_skip(c, cursor_u16(c));
    parse_properties(cursor_split(c, cursor_u16(c)), type);
    return type;
}
