#include "formats/nettrace_types.h"

#include "base/text.h"
#include "formats/nettrace.h"

enum { MAX_NESTING = 16, SMALLEST_FIELD = 6 };

struct field_parser {
    struct arena *arena;
    bool tagged; // the layout of NETTRACE_TAG_FIELDS: size, name, type. The older one is type, name
};

static const char *take_text(struct arena *arena, struct cursor *c)
{
    SCOPED(buffer) struct buffer text = {0};
    text_put_utf16(&text, cursor_utf16z(c));
    return arena_strdup(arena, buffer_text(&text));
}

static void parse_members(const struct field_parser *parser, struct cursor *c, int depth, struct event_field *parent);

static void parse_field_type(const struct field_parser *parser, struct cursor *c, int depth, struct event_field *field)
{
    uint32_t code = cursor_u32(c);
    bool scalar = (code >= FIELD_BOOL32 && code <= FIELD_STRING16) || code == FIELD_BOOL8;
    if (depth > MAX_NESTING || !(scalar || code == FIELD_STRUCT || (code == FIELD_ARRAY && parser->tagged))) {
        cursor_fail(c);
        return;
    }
    field->type = (enum field_type)code;
    if (code == FIELD_STRUCT) {
        parse_members(parser, c, depth + 1, field);
    } else if (code == FIELD_ARRAY) {
        struct event_field *element = ARENA_NEW(parser->arena, struct event_field, 1);
        element->name = "";
        parse_field_type(parser, c, depth + 1, element);
        // An element that holds an empty struct would let a few bytes of payload stand for any amount of output.
        for (uint32_t i = 0; i < element->member_count; i++)
            if (element->members[i].type == FIELD_STRUCT && !element->members[i].member_count)
                cursor_fail(c);
        if (element->type == FIELD_STRUCT && !element->member_count)
            cursor_fail(c);
        field->members = element;
        field->member_count = 1;
    }
}

static void parse_members(const struct field_parser *parser, struct cursor *c, int depth, struct event_field *parent)
{
    uint32_t count = cursor_u32(c);
    if (count > cursor_left(c) / SMALLEST_FIELD) {
        cursor_fail(c);
        return;
    }
    struct event_field *members = ARENA_NEW(parser->arena, struct event_field, count);
    for (uint32_t i = 0; i < count && !c->overrun; i++) {
        if (parser->tagged) {
            struct cursor field = cursor_split(c, (uint32_t)(cursor_u32(c) - sizeof(uint32_t)));
            members[i].name = take_text(parser->arena, &field);
            parse_field_type(parser, &field, depth, &members[i]);
            if (field.overrun)
                cursor_fail(c);
        } else {
            parse_field_type(parser, c, depth, &members[i]);
            members[i].name = take_text(parser->arena, c);
        }
    }
    parent->members = members;
    parent->member_count = count;
}

static bool may_deviate(const struct event_field *field)
{
    for (uint32_t i = 0; i < field->member_count; i++)
        if (may_deviate(&field->members[i]))
            return true;
    return field->type == FIELD_BOOL32 || field->type == FIELD_DECIMAL || field_is_short_integer(field->type);
}

static void parse_fields(struct field_parser parser, struct cursor *c, struct event_type *type)
{
    struct event_field all = {0};
    parse_members(&parser, c, 0, &all);
    if (!c->overrun) {
        type->fields = all.members;
        type->field_count = all.member_count;
        type->may_deviate = may_deviate(&all);
    }
}

struct event_type *nettrace_type_parse(struct arena *arena, struct cursor definition)
{
    struct cursor *c = &definition;
    struct event_type *type = ARENA_NEW(arena, struct event_type, 1);
    type->definition_size = cursor_left(c);
    type->definition = arena_copy(arena, c->at, cursor_left(c));
    type->provider = take_text(arena, c);
    type->id = cursor_u32(c);
    type->name = take_text(arena, c);
    type->keywords = cursor_u64(c);
    type->version = cursor_u32(c);
    type->level = cursor_u32(c);
    if (c->overrun)
        return NULL;

    parse_fields((struct field_parser){arena, false}, c, type);
    while (cursor_left(c)) {
        uint32_t size = cursor_u32(c);
        uint8_t tag = cursor_u8(c);
        struct cursor body = cursor_split(c, size);
        if (tag == NETTRACE_TAG_OPCODE)
            type->opcode = cursor_u8(&body);
        else if (tag == NETTRACE_TAG_FIELDS)
            parse_fields((struct field_parser){arena, true}, &body, type);
    }
    return type;
}
