#include "decode/code_events.h"

#include "base/text.h"
#include "decode/layouts.h"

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

static bool note_method(struct code_map *map, const struct event *event, struct buffer *text)
{
    struct cursor c = event_payload(event);
    struct code_range range = {0};
    cursor_skip(&c, 8); // MethodID
    range.module_id = cursor_u64(&c);
    range.start = cursor_u64(&c);
    range.size = cursor_u32(&c);
    cursor_skip(&c, 4); // MethodToken
    uint32_t flags = cursor_u32(&c);
    size_t type = take_text(&c, text), name = take_text(&c, text), signature = take_text(&c, text);
    if (c.overrun)
        return false;
    range.method = (struct method){METHOD_MANAGED, "", text->data + type, text->data + name, text->data + signature};
    uint32_t known = event->type->known;
    code_map_add(map,
                 known == EVENT_METHOD_LOAD     ? CODE_LOADED
                 : known == EVENT_METHOD_UNLOAD ? CODE_UNLOADED
                                                : CODE_PRESENT,
                 event->time_ns, &range);
    return known == EVENT_METHOD_UNLOAD || (known == EVENT_METHOD_LOAD && flags & METHOD_FLAG_DYNAMIC &&
                                            !text_starts_with(range.method.name, "IL_STUB"));
}

static void note_module(struct code_map *map, const struct event *event, struct buffer *text)
{
    struct cursor c = event_payload(event);
    uint64_t id = cursor_u64(&c);
    cursor_skip(&c, 16); // AssemblyID, ModuleFlags, Reserved1
    take_text(&c, text);
    if (!c.overrun)
        code_map_add_module(map, id, text->data);
}

bool code_events_note(struct code_map *map, const struct event *event, struct buffer *scratch)
{
    scratch->size = 0;
    if (is_method(event->type))
        return note_method(map, event, scratch);
    note_module(map, event, scratch);
    return false;
}
