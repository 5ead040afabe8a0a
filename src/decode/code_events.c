#include "decode/code_events.h"

#include "base/text.h"
#include "decode/layouts.h"
#include "decode/processes.h"

enum { METHOD_FLAG_DYNAMIC = 1 };

static bool is_method(const struct event_type *type)
{
    return type->known == EVENT_METHOD_LOAD || type->known == EVENT_METHOD_UNLOAD ||
           type->known == EVENT_METHOD_AT_START || type->known == EVENT_METHOD_AT_END;
}

bool code_events_wants(const struct event_type *type)
{
    return is_method(type) || type->known == EVENT_MODULE_LOAD || type->known == EVENT_MODULE_UNLOAD ||
           type->known == EVENT_MODULE_AT_START || type->known == EVENT_MODULE_AT_END;
}

// Returns where in `out` the text begins.
static size_t take_text(struct cursor *c, struct buffer *out)
{
    size_t start = out->size;
    text_put_utf16(out, cursor_utf16z(c));
    buffer_put_char(out, '\0');
    return start;
}

static void describe_own_frame(uint32_t token, struct code_range *range)
{
    range->method.kind = token == OWN_TOKEN_MARKER    ? METHOD_MARKER
                         : token == OWN_TOKEN_UNNAMED ? METHOD_UNNAMED
                                                      : METHOD_NATIVE;
    if (range->method.kind != METHOD_NATIVE)
        range->module_id = 0;
}

static bool parse_method(struct cursor c, struct buffer *text, struct code_range *out, uint32_t *out_flags)
{
    struct code_range range = {0};
    text->size = 0;
    cursor_skip(&c, 8); // MethodID
    range.module_id = cursor_u64(&c);
    range.start = cursor_u64(&c);
    range.size = cursor_u32(&c);
    uint32_t token = cursor_u32(&c);
    *out_flags = cursor_u32(&c);
    size_t type = take_text(&c, text), name = take_text(&c, text), signature = take_text(&c, text);
    if (c.overrun)
        return false;
    range.method = (struct method){METHOD_MANAGED, "", text->data + type, text->data + name, text->data + signature};
    if (address_is_own_frame(range.start))
        describe_own_frame(token, &range);
    *out = range;
    return true;
}

bool code_events_parse_method(struct cursor payload, struct buffer *text, struct code_range *out)
{
    return parse_method(payload, text, out, &(uint32_t){0});
}

static bool note_method(struct code_map *map, uint32_t space, const struct event *event, struct buffer *text)
{
    struct code_range range;
    uint32_t flags;
    if (!parse_method(event_payload(event), text, &range, &flags))
        return false;
    range.start = address_in_space(range.start, space);
    range.module_id = address_in_space(range.module_id, space);
    uint32_t known = event->type->known;
    code_map_add(map,
                 known == EVENT_METHOD_LOAD     ? CODE_LOADED
                 : known == EVENT_METHOD_UNLOAD ? CODE_UNLOADED
                                                : CODE_PRESENT,
                 event->time_ns, &range);
    return known == EVENT_METHOD_UNLOAD || (known == EVENT_METHOD_LOAD && flags & METHOD_FLAG_DYNAMIC &&
                                            !text_starts_with(range.method.name, "IL_STUB"));
}

static void note_module(struct code_map *map, uint32_t space, const struct event *event, struct buffer *text)
{
    struct cursor c = event_payload(event);
    uint64_t id = cursor_u64(&c);
    cursor_skip(&c, 16); // AssemblyID, ModuleFlags, Reserved1
    take_text(&c, text);
    if (!c.overrun)
        code_map_add_module(map, address_in_space(id, space), text->data);
}

bool code_events_note(struct code_map *map, uint32_t space, const struct event *event, struct buffer *scratch)
{
    scratch->size = 0;
    if (space >= UNNAMED_SPACE)
        return false;
    if (is_method(event->type))
        return note_method(map, space, event, scratch);
    note_module(map, space, event, scratch);
    return false;
}
