#include "decode/heap_roots.h"

#include "base/text.h"
#include "decode/layouts.h"
#include "model/heap_index.h"

enum { KIND_STACK, KIND_FINALIZER, KIND_HANDLE };
enum { FLAG_PINNING = 0x1, FLAG_WEAK = 0x2, FLAG_REFERENCE_COUNTED = 0x8 };
enum { STATIC_THREAD_LOCAL = 0x1 };

void heap_roots_deinit(struct heap_roots *log)
{
    array_deinit(&log->roots);
    array_deinit(&log->ranges);
    array_deinit(&log->milestones);
    interner_deinit(&log->fields);
}

static enum heap_root_kind classify(uint8_t kind, uint32_t flags)
{
    if (flags & FLAG_WEAK)
        return ROOT_NONE;
    if (kind == KIND_STACK)
        return flags & FLAG_PINNING ? ROOT_PINNING_LOCAL : ROOT_LOCAL;
    if (flags & FLAG_REFERENCE_COUNTED)
        return ROOT_COM;
    if (kind == KIND_HANDLE)
        return flags & FLAG_PINNING ? ROOT_PINNING_HANDLE : ROOT_STRONG_HANDLE;
    return kind == KIND_FINALIZER ? ROOT_FINALIZER : ROOT_OTHER;
}

static struct timed_root take_root(struct cursor *c, unsigned pointer_size)
{
    struct timed_root root = {.address = cursor_pointer(c, pointer_size)};
    uint8_t kind = cursor_u8(c);
    root.kind = classify(kind, cursor_u32(c));
    cursor_skip(c, pointer_size); // GCRootID
    return root;
}

static struct timed_root take_dependent(struct cursor *c, unsigned pointer_size)
{
    struct timed_root root = {.detail = cursor_pointer(c, pointer_size), .kind = ROOT_DEPENDENT};
    root.address = cursor_pointer(c, pointer_size);
    cursor_skip(c, pointer_size); // GCRootID
    return root;
}

static struct timed_root take_static(struct cursor *c, struct heap_types *types, struct interner *fields)
{
    SCOPED(buffer) struct buffer field = {0};
    cursor_skip(c, 8); // GCRootID
    struct timed_root root = {.address = cursor_u64(c)};
    uint32_t type = heap_types_index(types, cursor_u64(c));
    root.kind = cursor_u32(c) & STATIC_THREAD_LOCAL ? ROOT_THREAD_STATIC : ROOT_STATIC;
    text_put_utf16(&field, cursor_utf16z(c));
    root.detail = map_pair(type, interner_add(fields, field.data, field.size));
    return root;
}

static void note_roots(struct heap_roots *log, struct heap_types *types, const struct event *event)
{
    uint32_t known = event->type->known;
    struct cursor c = event_payload(event);
    cursor_skip(&c, known == EVENT_HEAP_STATICS ? 0 : 4); // Index
    uint32_t count = cursor_u32(&c);
    cursor_skip(&c, known == EVENT_HEAP_STATICS ? 10 : 2); // AppDomainID, ClrInstanceID
    for (; count && !c.overrun; count--) {
        struct timed_root root = known == EVENT_HEAP_STATICS ? take_static(&c, types, &log->fields)
                                 : known == EVENT_HEAP_ROOTS ? take_root(&c, event->type->pointer_size)
                                                             : take_dependent(&c, event->type->pointer_size);
        root.time_ns = event->time_ns;
        if (root.kind && root.address && !c.overrun)
            *array_push(&log->roots) = root;
    }
}

static void note_range(struct heap_roots *log, const struct event *event)
{
    struct cursor c = event_payload(event);
    uint8_t generation = cursor_u8(&c);
    uint64_t start = cursor_pointer(&c, event->type->pointer_size), end = start + cursor_u64(&c);
    if (!c.overrun && generation < HEAP_NO_GENERATION && end > start)
        *array_push(&log->ranges) = (struct timed_range){event->time_ns, {start, end, generation}};
}

static bool is_root(uint32_t known)
{
    return known == EVENT_HEAP_ROOTS || known == EVENT_HEAP_DEPENDENT_HANDLES || known == EVENT_HEAP_STATICS;
}

bool heap_roots_wants(const struct event_type *type)
{
    uint32_t known = type->known;
    return is_root(known) || known == EVENT_GENERATION_RANGE || known == EVENT_GC_START || known == EVENT_GC_END;
}

void heap_roots_note(struct heap_roots *log, struct heap_types *types, const struct event *event)
{
    if (is_root(event->type->known))
        note_roots(log, types, event);
    else if (event->type->known == EVENT_GENERATION_RANGE)
        note_range(log, event);
    else
        *array_push(&log->milestones) = (struct milestone){event->time_ns, event->type->known};
}

struct time_span heap_roots_collection_at(const struct heap_roots *log, int64_t time_ns)
{
    struct time_span span = {INT64_MIN, INT64_MAX};
    array_each (milestone, &log->milestones) {
        if (milestone->known == EVENT_GC_START && milestone->time_ns <= time_ns)
            span.start_ns = MAX_OF(span.start_ns, milestone->time_ns);
        if (milestone->known == EVENT_GC_END && milestone->time_ns >= time_ns)
            span.end_ns = MIN_OF(span.end_ns, milestone->time_ns);
    }
    return span;
}

static const char *field_of(const struct heap_roots *log, const struct heap_types *types, const struct timed_root *root,
                            struct buffer *out)
{
    out->size = 0;
    if (root->kind == ROOT_STATIC || root->kind == ROOT_THREAD_STATIC) {
        const char *type = heap_types_name(types, (uint32_t)(root->detail >> 32));
        buffer_printf(out, "%s%s%s", type, *type ? "." : "", interner_text(&log->fields, (uint32_t)root->detail));
    }
    return buffer_text(out);
}

void heap_roots_export(const struct heap_roots *log, const struct heap_types *types, struct time_span collection,
                       int64_t walk_ns, const struct heap_index *index, struct heap_graph *graph)
{
    SCOPED(buffer) struct buffer field = {0};
    array_each (root, &log->roots) {
        uint32_t object = heap_index_find(index, root->address);
        if (object == HEAP_NOWHERE || root->time_ns < collection.start_ns || root->time_ns > collection.end_ns)
            continue;
        uint32_t key = root->kind == ROOT_DEPENDENT ? heap_index_find(index, root->detail) : HEAP_NOWHERE;
        if (key != HEAP_NOWHERE)
            *array_push(&graph->dependents) = (struct heap_link){key, object};
        else
            heap_graph_add_root(graph, root->kind, field_of(log, types, root, &field), object);
    }
    array_each (range, &log->ranges)
        if (range->time_ns >= walk_ns && range->time_ns <= collection.end_ns)
            *array_push(&graph->ranges) = range->range;
}
