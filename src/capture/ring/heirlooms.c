#include "capture/ring/heirlooms.h"

#include "decode/layouts.h"

// A thread's end leaves no event, so only the names of those that ran last are kept.
enum { MOST_THREADS = 4096 };

enum subject { ABOUT_NOTHING, ABOUT_METHOD, ABOUT_MODULE, ABOUT_DOMAIN_MODULE, ABOUT_ASSEMBLY, ABOUT_THREAD };

static const struct rule {
    uint32_t known;
    enum subject subject; // a later event about the same one replaces this
    uint32_t listed_id;   // of its twin in a rundown, if it has to become that
    bool is_end;          // it is not kept itself
} rules[] = {
    {EVENT_METHOD_LOAD, ABOUT_METHOD, 143},
    {EVENT_METHOD_AT_START, ABOUT_METHOD},
    {EVENT_METHOD_UNLOAD, ABOUT_METHOD, .is_end = true},
    {EVENT_MODULE_LOAD, ABOUT_MODULE, 153},
    {EVENT_MODULE_AT_START, ABOUT_MODULE},
    {EVENT_MODULE_UNLOAD, ABOUT_MODULE, .is_end = true},
    {EVENT_DOMAIN_MODULE_LOAD, ABOUT_DOMAIN_MODULE, 151},
    {FROM_RUNTIME + 154, ABOUT_ASSEMBLY, 155},
    {FROM_RUNDOWN + 155, ABOUT_ASSEMBLY},
    {FROM_RUNTIME + 155, ABOUT_ASSEMBLY, .is_end = true},
    {FROM_RUNTIME + 156, ABOUT_NOTHING, 157},
    {EVENT_THREAD_TIMES, ABOUT_THREAD},
    {EVENT_RUNTIME_INFORMATION},
    {EVENT_PROCESS_INFO},
    {EVENT_RECORDING_STARTED},
    {EVENT_NOTICE},
};

struct heirloom {
    const struct event_type *type;
    uint32_t size;
    uint8_t payload[];
};

static const struct rule *find_rule(const struct event_type *type)
{
    static const struct rule rest_of_rundown = {0};
    for (size_t i = 0; i < COUNT_OF(rules) && type->known; i++)
        if (rules[i].known == type->known)
            return &rules[i];
    return event_type_provider(type) == FROM_RUNDOWN ? &rest_of_rundown : NULL;
}

bool heirlooms_want(const struct event_type *type)
{
    return find_rule(type);
}

void heirlooms_deinit(struct heirlooms *heirlooms)
{
    array_each (heirloom, &heirlooms->all)
        free(*heirloom);
    array_deinit(&heirlooms->all);
    map_deinit(&heirlooms->numbers);
}

// A method is its address, and all else the id with which its payload begins.
static uint64_t key_of(enum subject subject, struct cursor payload)
{
    cursor_skip(&payload, subject == ABOUT_METHOD ? 16 : 0);
    return (subject == ABOUT_THREAD ? cursor_u32(&payload) : cursor_u64(&payload)) << 3 | subject;
}

static void drop(struct heirlooms *heirlooms, enum subject subject, const struct event *event)
{
    uint64_t number = map_remove(&heirlooms->numbers, key_of(subject, event_payload(event)));
    if (!number)
        return;
    free(STEAL(heirlooms->all.items[number - 1]));
    heirlooms->threads -= subject == ABOUT_THREAD;
}

void heirlooms_add(struct heirlooms *heirlooms, const struct event *event)
{
    const struct rule *rule = find_rule(event->type);
    if (rule && rule->subject)
        drop(heirlooms, rule->subject, event);
    if (event->type->known == EVENT_MODULE_UNLOAD)
        drop(heirlooms, ABOUT_DOMAIN_MODULE, event);
    if (!rule || rule->is_end)
        return;
    struct heirloom *heirloom = xmalloc(sizeof *heirloom + event->payload_size);
    *heirloom = (struct heirloom){event->type, event->payload_size};
    event_copy_payload(event, heirloom->payload);
    *array_push(&heirlooms->all) = heirloom;
    heirlooms->threads += rule->subject == ABOUT_THREAD;
    if (rule->subject)
        *map_at(&heirlooms->numbers, key_of(rule->subject, event_payload(event))) = heirlooms->all.count;
}

static uint32_t define(struct nettrace_writer *writer, const struct event_type *type)
{
    uint32_t id = find_rule(type)->listed_id;
    struct event_type listed = {.provider = RUNDOWN_PROVIDER,
                                .name = "",
                                .id = id,
                                .version = type->version,
                                .level = 4,
                                .keywords = type->keywords};
    return nettrace_writer_define(writer, id ? &listed : type);
}

uint64_t heirlooms_write(const struct heirlooms *heirlooms, struct nettrace_writer *writer)
{
    AUTO_ARRAY ARRAY(uint32_t) type_ids = {0};
    struct event_stack no_stack = {0};
    size_t threads_left = heirlooms->threads;
    uint64_t bytes = 0;
    array_each (slot, &heirlooms->all) {
        const struct heirloom *heirloom = *slot;
        if (!heirloom || (heirloom->type->known == EVENT_THREAD_TIMES && threads_left-- > MOST_THREADS))
            continue;
        uint32_t *type_id = array_at(&type_ids, heirloom->type->index);
        if (!*type_id)
            *type_id = define(writer, heirloom->type);
        struct event event = {
            .stack = &no_stack, .payload = heirloom->payload, .payload_size = heirloom->size, .thread = OWN_THREAD};
        nettrace_writer_event(writer, *type_id, &event);
        bytes += heirloom->size;
    }
    return bytes;
}
