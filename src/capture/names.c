#include "capture/names.h"

#include "base/interner.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/layouts.h"
#include "target/mappings.h"

enum {
    METHOD_FLAGS_OFFSET = 32,
    METHOD_JITTED = 0x8,
    LONGEST_METHOD = 16 * KIB,
    MAX_WAITING_BYTES = 1 * MIB,
    PAYLOAD_LIMIT = 65000, // of Microsoft's reader
};

struct image {
    uint64_t start, end;
    uint32_t file; // in `files`
};

struct names {
    struct recorder *recorder;
    const struct process *process;
    struct buffer scratch;
    ARRAY(uint64_t) starts; // of precompiled methods, ascending
    struct buffer waiting;  // payloads of entry points, each behind its size
    struct interner files;  // names of .dll files, without their folders
    struct map modules;     // file -> ModuleID
    ARRAY(struct image) images;
    void (*watcher)(void *context, struct cursor payload);
    void *watcher_context;
    struct aot_image *aot;
    struct map aot_modules; // the ids of those that are written
};

struct entry_point {
    uint64_t method_id, address;
    struct cursor texts; // namespace, name and signature
    uint16_t instance;
};

static void see_stack(void *names, const struct event_stack *stack)
{
    names_cover(names, stack);
}

struct names *names_create(struct recorder *recorder, const struct process *process)
{
    struct names *names = NEW(struct names);
    names->recorder = recorder;
    names->process = process;
    names->aot = aot_image_create(process);
    if (names->aot)
        recorder_show_stacks(recorder, see_stack, names);
    return names;
}

void names_destroy(struct names *names)
{
    if (!names)
        return;
    buffer_deinit(&names->scratch);
    array_deinit(&names->starts);
    buffer_deinit(&names->waiting);
    interner_deinit(&names->files);
    map_deinit(&names->modules);
    array_deinit(&names->images);
    aot_image_destroy(names->aot);
    map_deinit(&names->aot_modules);
    free(names);
}

struct aot_image *names_aot_image(const struct names *names)
{
    return names->aot;
}

void names_watch(struct names *names, void (*watcher)(void *context, struct cursor payload), void *context)
{
    names->watcher = watcher;
    names->watcher_context = context;
}

static void write_method(struct names *names, uint32_t type_id, const struct buffer *payload)
{
    recorder_add_ahead(names->recorder, type_id, cursor_over(payload->data, payload->size));
    if (names->watcher)
        names->watcher(names->watcher_context, cursor_over(payload->data, payload->size));
}

static uint32_t define_rundown_type(struct names *names, uint32_t id, uint32_t version, uint64_t keywords)
{
    return recorder_define(
        names->recorder,
        &(struct event_type){
            .provider = RUNDOWN_PROVIDER, .name = "", .id = id, .version = version, .level = 4, .keywords = keywords});
}

uint32_t names_define_listed(struct names *names, const struct event_type *type)
{
    // Methods, a domain's modules, modules, assemblies and domains. The id before each is its twin for a start.
    static const uint32_t at_end[] = {144, 152, 154, 156, 158};
    for (size_t i = 0; i < COUNT_OF(at_end); i++)
        if (type->known == FROM_RUNDOWN + at_end[i])
            return define_rundown_type(names, type->id - 1, type->version, type->keywords);
    return type->known == EVENT_RUNTIME_INFORMATION_AT_END ? recorder_define(names->recorder, type) : 0;
}

// The index of the first start above `address`.
static size_t find_above(const struct names *names, uint64_t address)
{
    return array_first_where(&names->starts, *it > address);
}

// False if it was known.
static bool add_start(struct names *names, uint64_t address)
{
    size_t at = find_above(names, address), after = names->starts.count - at;
    if (at && names->starts.items[at - 1] == address)
        return false;
    array_extend(&names->starts, names->starts.count + 1);
    memmove(names->starts.items + at + 1, names->starts.items + at, after * sizeof address);
    names->starts.items[at] = address;
    return true;
}

static void note_module(struct names *names, struct cursor payload)
{
    uint64_t module_id = cursor_u64(&payload);
    cursor_skip(&payload, 16); // the assembly, flags and a reserved word
    names->scratch.size = 0;
    text_put_utf16(&names->scratch, cursor_utf16z(&payload));
    const char *file = text_basename(buffer_text(&names->scratch));
    if (text_has_extension(file, ".dll"))
        *map_at(&names->modules, interner_add_text(&names->files, file)) = module_id;
}

static void add_listed_method(struct names *names, uint32_t type_id, struct cursor payload)
{
    struct buffer *copy = &names->scratch;
    copy->size = 0;
    buffer_put(copy, payload.at, cursor_left(&payload));
    cursor_skip(&payload, 16); // the method's and the module's ids
    uint64_t start = cursor_u64(&payload);
    cursor_skip(&payload, 8); // its size and token
    uint32_t flags = cursor_u32(&payload);
    if (payload.overrun)
        return;
    if (!(flags & METHOD_JITTED))
        add_start(names, start);
    copy->data[METHOD_FLAGS_OFFSET] |= METHOD_JITTED;
    write_method(names, type_id, copy);
}

void names_add_listed(struct names *names, uint32_t type_id, const struct event *event)
{
    if (event->type->known == EVENT_MODULE_AT_END)
        note_module(names, event_payload(event));
    if (event->type->known == EVENT_METHOD_AT_END)
        add_listed_method(names, type_id, event_payload(event));
    else
        recorder_add_ahead(names->recorder, type_id, event_payload(event));
}

void names_observe(struct names *names, const struct event *event)
{
    if (event->type->known == EVENT_MODULE_LOAD) {
        note_module(names, event_payload(event));
    } else if (event->payload_size < PAYLOAD_LIMIT - METHOD_FLAGS_OFFSET) {
        buffer_put_u32(&names->waiting, event->payload_size);
        buffer_put(&names->waiting, event->payload, event->payload_size);
        if (names->waiting.size > MAX_WAITING_BYTES)
            names_flush(names, false);
        if (names->waiting.size > MAX_WAITING_BYTES)
            names_flush(names, true);
    }
}

// False if the process has gone.
static bool read_images(struct names *names)
{
    SCOPED(mappings) struct mappings mappings;
    mappings_init(&mappings, names->process);
    struct mapping mapping;
    if (!mappings_next(&mappings, &mapping))
        return false;
    names->images.count = 0;
    do {
        if (mapping.executable && text_has_extension(mapping.path, ".dll")) {
            uint32_t file = interner_add_text(&names->files, text_basename(mapping.path));
            *array_push(&names->images) = (struct image){mapping.start, mapping.end, file};
        }
    } while (mappings_next(&mappings, &mapping));
    return true;
}

static const struct image *find_image(const struct names *names, uint64_t address)
{
    array_each (image, &names->images)
        if (address >= image->start && address < image->end)
            return image;
    return NULL;
}

static bool parse_entry_point(struct cursor payload, struct entry_point *out)
{
    out->method_id = cursor_u64(&payload);
    const uint8_t *texts = payload.at;
    for (int i = 0; i < 3; i++)
        cursor_utf16z(&payload);
    out->texts = cursor_over(texts, (size_t)(payload.at - texts));
    out->address = cursor_u64(&payload);
    out->instance = cursor_u16(&payload);
    return !payload.overrun && out->address; // 0: the method was looked for, and is not precompiled
}

// Up to its namespace, name and signature.
static struct buffer *begin_method(struct names *names, uint64_t method_id, uint64_t module_id, uint64_t start,
                                   uint64_t size)
{
    struct buffer *payload = &names->scratch;
    payload->size = 0;
    buffer_put_u64(payload, method_id);
    buffer_put_u64(payload, module_id);
    buffer_put_u64(payload, start);
    buffer_put_u32(payload, (uint32_t)size);
    buffer_put_u32(payload, 0); // the token
    buffer_put_u32(payload, METHOD_JITTED);
    return payload;
}

static void add_precompiled(struct names *names, uint32_t type_id, const struct entry_point *entry)
{
    size_t above = find_above(names, entry->address);
    uint64_t room = above < names->starts.count ? names->starts.items[above] - entry->address : LONGEST_METHOD;
    const struct image *image = find_image(names, entry->address);
    uint64_t module_id = image ? map_get(&names->modules, image->file) : 0;
    struct buffer *payload =
        begin_method(names, entry->method_id, module_id, entry->address, MIN_OF(room, LONGEST_METHOD));
    buffer_put(payload, entry->texts.at, cursor_left(&entry->texts));
    buffer_put_u16(payload, entry->instance);
    write_method(names, type_id, payload);
}

static bool next_waiting(struct cursor *waiting, struct entry_point *out)
{
    while (cursor_left(waiting))
        if (parse_entry_point(cursor_split(waiting, cursor_u32(waiting)), out))
            return true;
    return false;
}

static bool find_images(struct names *names, struct cursor waiting)
{
    for (struct entry_point entry; next_waiting(&waiting, &entry);)
        if (!find_image(names, entry.address))
            return read_images(names);
    return true;
}

void names_flush(struct names *names, bool without_modules)
{
    struct cursor waiting = cursor_over(names->waiting.data, names->waiting.size);
    if (!names->waiting.size || (names->process->pid && !find_images(names, waiting) && !without_modules))
        return;

    // All starts first, since each bounds the size of the method below it.
    AUTO_ARRAY ARRAY(struct entry_point) fresh = {0};
    for (struct entry_point entry; next_waiting(&waiting, &entry);)
        if (add_start(names, entry.address))
            *array_push(&fresh) = entry;
    uint32_t type_id = define_rundown_type(names, EVENT_METHOD_AT_START - FROM_RUNDOWN, 1, 0x30);
    array_each (entry, &fresh)
        add_precompiled(names, type_id, entry);
    names->waiting.size = 0;
}

static void add_aot_module(struct names *names, uint64_t module_id, const char *name)
{
    AUTO_FREE char *file = xasprintf("%s.dll", name);
    SCOPED(buffer) struct buffer payload = {0};
    buffer_put_u64(&payload, module_id);
    buffer_fill(&payload, 0, 16); // the assembly, flags and a reserved word
    text_encode_utf16z(&payload, file);
    text_encode_utf16z(&payload, "");
    buffer_put_u16(&payload, 0); // the runtime's instance
    recorder_add_ahead(names->recorder, define_rundown_type(names, EVENT_MODULE_AT_START - FROM_RUNDOWN, 1, 0x8),
                       cursor_over(payload.data, payload.size));
}

static void add_aot_method(void *context, const struct code_range *code)
{
    struct names *names = context;
    if (!(*map_at(&names->aot_modules, code->module_id))++)
        add_aot_module(names, code->module_id, code->method.module);
    struct buffer *payload = begin_method(names, code->start, code->module_id, code->start, code->size);
    text_encode_utf16z(payload, code->method.type);
    text_encode_utf16z(payload, code->method.name);
    text_encode_utf16z(payload, code->method.signature);
    buffer_put_u16(payload, 0); // the runtime's instance
    write_method(names, define_rundown_type(names, EVENT_METHOD_AT_START - FROM_RUNDOWN, 1, 0x30), payload);
}

void names_cover(struct names *names, const struct event_stack *stack)
{
    if (names->aot)
        aot_image_meet(names->aot, stack, add_aot_method, names);
}
