#include "decode/layouts.h"

#include <assert.h>
#include <ctype.h>

#include "base/array.h"
#include "base/text.h"
#include "decode/layout_table.h"

static const struct provider {
    const char *name;
    enum known_provider known;
    const struct layout *layouts;
} providers[] = {
    {RUNTIME_PROVIDER, FROM_RUNTIME, runtime_layouts},
    {RUNDOWN_PROVIDER, FROM_RUNDOWN, rundown_layouts},
    {PRIVATE_PROVIDER, FROM_PRIVATE, private_layouts},
    {SAMPLER_PROVIDER, FROM_SAMPLER, sampler_layouts},
    {EVENTPIPE_PROVIDER, FROM_EVENTPIPE, NULL},
    {OWN_PROVIDER, FROM_CLRLENS, NULL},
    {IMPORT_PROVIDER, FROM_IMPORT, NULL},
};

static const struct named_event {
    const char *provider, *name;
    enum known_event known;
} named_events[] = {
    {"Universal.Events", "cpu", EVENT_UNIVERSAL_CPU},
    {"Universal.System", "ExistingProcess", EVENT_PROCESS_EXISTED},
    {"Universal.System", "ProcessCreate", EVENT_PROCESS_CREATED},
    {"Universal.System", "ProcessExit", EVENT_PROCESS_EXITED},
    {"Universal.System", "ProcessMapping", EVENT_MAPPING},
    {"Universal.System", "ProcessSymbol", EVENT_SYMBOL},
};

// Reads a `struct layout`'s fields. The tables are ours, so a mistake in one is a bug and not an error.
struct layout_reader {
    const char *at;
    uint32_t version;
    struct arena *arena;
};

static const char *take_word(struct layout_reader *reader)
{
    size_t size = strcspn(reader->at, " :[]{}");
    reader->at += size;
    return arena_copy(reader->arena, reader->at - size, size);
}

static bool take_mark(struct layout_reader *reader, char mark)
{
    bool found = *reader->at == mark;
    reader->at += found;
    return found;
}

static enum field_type scalar_type(const char *name)
{
    static const struct {
        const char *name;
        enum field_type type;
    } scalars[] = {{"u8", FIELD_U8},         {"u16", FIELD_U16},   {"u32", FIELD_U32},        {"u64", FIELD_U64},
                   {"i32", FIELD_I32},       {"i64", FIELD_I64},   {"f64", FIELD_F64},        {"ptr", FIELD_POINTER},
                   {"bool32", FIELD_BOOL32}, {"guid", FIELD_GUID}, {"str16", FIELD_STRING16}, {"str8", FIELD_STRING8}};
    size_t i = 0;
    while (i + 1 < COUNT_OF(scalars) && !text_equal(scalars[i].name, name))
        i++;
    assert(text_equal(scalars[i].name, name));
    return scalars[i].type;
}

static struct event_field take_array(struct layout_reader *reader, const struct event_field *element,
                                     const struct event_field *earlier, size_t earlier_count)
{
    struct event_field array = {element->name, FIELD_ARRAY, arena_copy(reader->arena, element, sizeof *element), 1};
    const char *length = take_word(reader);
    take_mark(reader, ']');
    for (uint32_t i = 0; i < earlier_count; i++) {
        if (text_equal(earlier[i].name, length)) {
            array.type = FIELD_COUNTED_ARRAY;
            array.length = i;
        }
    }
    assert(!*length || array.type == FIELD_COUNTED_ARRAY);
    return array;
}

static struct event_field take_struct(struct layout_reader *reader)
{
    AUTO_ARRAY ARRAY(struct event_field) members = {0};
    for (; *reader->at && !take_mark(reader, '}'); take_mark(reader, ' ')) {
        const char *name = take_word(reader);
        if (!take_mark(reader, ':')) { // a version
            if (strtoul(name + 1, NULL, 10) > reader->version)
                break;
            continue;
        }
        struct event_field field =
            take_mark(reader, '{') ? take_struct(reader) : (struct event_field){.type = scalar_type(take_word(reader))};
        field.name = name;
        if (take_mark(reader, '['))
            field = take_array(reader, &field, members.items, members.count);
        *array_push(&members) = field;
    }
    return (struct event_field){.type = FIELD_STRUCT,
                                .members =
                                    arena_copy(reader->arena, members.items, members.count * sizeof *members.items),
                                .member_count = (uint32_t)members.count};
}

static void set_fields(struct event_type *type, const char *fields, struct arena *arena)
{
    struct event_field all = take_struct(&(struct layout_reader){fields, type->version, arena});
    type->fields = all.members;
    type->field_count = all.member_count;
}

// Runtimes before .NET 5 cannot describe an array, and leave these events without fields.
static bool is_undescribed_diagnostic_event(const struct event_type *type)
{
    return !type->field_count && text_equal(type->provider, "Microsoft-Diagnostics-DiagnosticSource") &&
           (text_equal(type->name, "Event") || strstr(type->name, "Activity"));
}

void layouts_describe(struct event_type *type, struct arena *arena)
{
    for (const struct provider *provider = providers; provider < providers + COUNT_OF(providers); provider++) {
        if (!text_equal(provider->name, type->provider) || type->id > UINT16_MAX)
            continue;
        type->known = provider->known + type->id;
        for (const struct layout *layout = provider->layouts; layout && layout->name; layout++) {
            if (layout->id == type->id) {
                type->name = layout->name;
                type->alias = layout->alias;
                set_fields(type, layout->fields, arena);
            }
        }
    }
    for (const struct named_event *named = named_events; named < named_events + COUNT_OF(named_events); named++)
        if (text_equal(named->provider, type->provider) && text_equal(named->name, type->name))
            type->known = named->known;
    if (type->known == EVENT_THREAD_SAMPLE && type->keywords == OWN_MIRROR_KEYWORDS)
        type->known = EVENT_CPU_MIRROR;
    if (is_undescribed_diagnostic_event(type))
        set_fields(type, "SourceName:str16 EventName:str16 Arguments:{Key:str16 Value:str16}[]", arena);
    if (!*type->name)
        type->name = arena_printf(arena, "EventID(%u)", type->id);
}

static bool same_but_for_slashes(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += *a == '/';
        b += *b == '/';
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return false;
        if (!*a)
            return true;
    }
}

bool event_type_is_named(const struct event_type *type, const char *name)
{
    return same_but_for_slashes(type->name, name) || (type->alias && same_but_for_slashes(type->alias, name));
}
