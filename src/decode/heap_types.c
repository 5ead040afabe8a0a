#include "decode/heap_types.h"

#include <inttypes.h>

#include "base/text.h"

void heap_types_deinit(struct heap_types *types)
{
    array_deinit(&types->types);
    map_deinit(&types->numbers);
    map_deinit(&types->modules);
    interner_deinit(&types->text);
}

uint32_t heap_types_index(struct heap_types *types, uint64_t id)
{
    uint64_t *number = map_at(&types->numbers, id);
    if (!*number) {
        array_push(&types->types)->id = id;
        *number = types->types.count;
    }
    return (uint32_t)*number - 1;
}

// List`1[System.Int32[]] becomes List<System.Int32[]>.
static void put_respelled(struct buffer *out, const char *name)
{
    for (bool in_rank = false; *name; name++) {
        if (*name == '`') {
            name += strspn(name + 1, "0123456789");
            continue;
        }
        in_rank |= *name == '[' && name[1 + strspn(name + 1, ",*")] == ']';
        buffer_put(out, in_rank ? name : *name == '[' ? "<" : *name == ']' ? ">" : name, 1);
        in_rank &= *name != ']';
    }
}

void heap_types_note_types(struct heap_types *types, const struct event *bulk_type)
{
    SCOPED(buffer) struct buffer raw = {0}, name = {0};
    struct cursor c = event_payload(bulk_type);
    uint32_t count = cursor_u32(&c);
    for (cursor_skip(&c, 2); count; count--) {
        uint64_t id = cursor_u64(&c), module_id = cursor_u64(&c);
        cursor_skip(&c, 9); // TypeNameID, Flags, CorElementType
        raw.size = name.size = 0;
        text_put_utf16(&raw, cursor_utf16z(&c));
        cursor_skip(&c, 8 * (size_t)cursor_u32(&c)); // the type parameters
        if (c.overrun)
            return;
        put_respelled(&name, buffer_text(&raw));
        uint32_t index = heap_types_index(types, id);
        types->types.items[index] =
            (struct walked_type){id, module_id, interner_add(&types->text, name.data, name.size)};
    }
}

void heap_types_note_module(struct heap_types *types, const struct event *module)
{
    SCOPED(buffer) struct buffer path = {0};
    struct cursor c = event_payload(module);
    uint64_t id = cursor_u64(&c);
    cursor_skip(&c, 16); // AssemblyID, ModuleFlags, Reserved1
    text_put_utf16(&path, cursor_utf16z(&c));
    if (!c.overrun)
        *map_at(&types->modules, id) = interner_add(&types->text, path.data, path.size);
}

// The type's own id serves as that of its module.
void heap_types_rename(struct heap_types *types, uint32_t index, struct method named)
{
    SCOPED(buffer) struct buffer name = {0};
    AUTO_FREE char *file = xasprintf("%s%s", named.module, *named.module ? ".dll" : "");
    struct walked_type *type = &types->types.items[index];
    put_respelled(&name, named.type);
    *type = (struct walked_type){type->id, type->id, interner_add(&types->text, name.data, name.size)};
    *map_at(&types->modules, type->id) = interner_add_text(&types->text, file);
}

const char *heap_types_name(const struct heap_types *types, uint32_t index)
{
    return interner_text(&types->text, types->types.items[index].name);
}

uint32_t heap_types_export(const struct heap_types *types, uint32_t index, struct heap_graph *graph)
{
    const struct walked_type *type = &types->types.items[index];
    AUTO_FREE char *stand_in = type->name ? NULL : xasprintf("UNKNOWN 0x%" PRIx64, type->id);
    return heap_graph_add_type(graph, stand_in ? stand_in : heap_types_name(types, index),
                               interner_text(&types->text, (uint32_t)map_get(&types->modules, type->module_id)));
}
