// Objects and references come as two numbered series of events, from one thread. An object tells how many of the
// references are its own, so after a gap in either series no further reference can be placed.
//
// What we have not read yet waits in the target's memory, and touching fresh memory is most of what reading costs. So
// both series are only packed as they come, into a quarter of their final size, and become a graph when all is here.
#include "decode/heap_walk.h"

#include "base/units.h"
#include "decode/heap_roots.h"
#include "decode/layouts.h"
#include "model/heap_index.h"

enum { RECENT_TYPES = 256 };

struct series {
    uint32_t next_index;
    bool has_gap;
    uint64_t count;
    struct buffer packed; // varints
    uint64_t address;     // what the next one is told by its distance from
};

struct heap_walk {
    const struct trace *trace;
    struct heap_types types;
    struct heap_roots roots;

    struct type_namer namer;
    uint32_t unnamed_types;

    bool has_begun, is_over;
    uint64_t thread;
    int64_t time_ns;                            // of its first object or reference
    struct series objects;                      // address, size, index in `types`, count of references
    struct series references;                   // address
    struct map_slot recent_types[RECENT_TYPES]; // id -> index + 1
};

// The sign goes to the low bit, so that a short distance is a small number either way.
static inline void pack_address(struct series *series, uint64_t address)
{
    uint64_t distance = address - series->address;
    buffer_put_varint(&series->packed, distance << 1 ^ -(distance >> 63));
    series->address = address;
}

static inline uint64_t unpack_address(struct cursor *c, uint64_t previous)
{
    uint64_t packed = cursor_varint(c);
    return previous + (packed >> 1 ^ -(packed & 1));
}

// Moves past the event's header. False if the event is another walk's.
static bool continue_series(struct heap_walk *walk, struct series *series, const struct event *event, struct cursor *c)
{
    uint32_t index = cursor_u32(c);
    cursor_skip(c, 6); // Count, which the payload's size also tells, and ClrInstanceID
    if (!walk->has_begun) {
        walk->has_begun = true;
        walk->thread = event->thread;
        walk->time_ns = event->time_ns;
    }
    if (event->thread != walk->thread)
        return false;
    walk->is_over |= index < series->next_index;
    if (walk->is_over)
        return false;
    series->has_gap |= index > series->next_index;
    series->next_index = index + 1;
    return true;
}

static inline uint32_t type_index(struct heap_walk *walk, uint64_t id)
{
    struct map_slot *recent = &walk->recent_types[(id >> 3 ^ id >> 11) % RECENT_TYPES];
    if (recent->key != id || !recent->value)
        *recent = (struct map_slot){id, heap_types_index(&walk->types, id) + 1};
    return (uint32_t)recent->value - 1;
}

static void note_objects(struct heap_walk *walk, const struct event *event)
{
    struct series *series = &walk->objects;
    struct cursor c = event_payload(event);
    if (!continue_series(walk, series, event, &c))
        return;
    unsigned pointer_size = event->type->pointer_size == 4 ? 4 : 8;
    for (; cursor_left(&c) >= pointer_size + 24; series->count++) {
        pack_address(series, cursor_pointer(&c, pointer_size));
        buffer_put_varint(&series->packed, cursor_u64(&c));
        buffer_put_varint(&series->packed, type_index(walk, cursor_u64(&c)));
        uint64_t reference_count = cursor_u64(&c);
        buffer_put_varint(&series->packed, series->has_gap ? 0 : reference_count);
    }
}

static void note_references(struct heap_walk *walk, const struct event *event)
{
    struct series *series = &walk->references;
    struct cursor c = event_payload(event);
    if (!continue_series(walk, series, event, &c) || series->has_gap)
        return;
    unsigned pointer_size = event->type->pointer_size == 4 ? 4 : 8;
    for (; cursor_left(&c) >= pointer_size + 4; series->count++) {
        pack_address(series, cursor_pointer(&c, pointer_size));
        cursor_skip(&c, 4); // ReferencingFieldID, which is always 0
    }
}

static bool wants_modules(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_MODULE_LOAD || type->known == EVENT_MODULE_AT_START ||
           type->known == EVENT_MODULE_AT_END;
}

static void on_module(void *context, const struct event *event)
{
    heap_types_note_module(&((struct heap_walk *)context)->types, event);
}

void heap_walk_listen_for_modules(struct heap_walk *walk, struct trace *trace)
{
    trace_listen(trace, &(struct listener){walk, wants_modules, on_module});
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_HEAP_OBJECTS || type->known == EVENT_HEAP_REFERENCES || type->known == EVENT_TYPES ||
           heap_roots_wants(type);
}

static void on_event(void *context, const struct event *event)
{
    struct heap_walk *walk = context;
    uint32_t known = event->type->known;
    if (known == EVENT_HEAP_OBJECTS)
        note_objects(walk, event);
    else if (known == EVENT_HEAP_REFERENCES)
        note_references(walk, event);
    else if (known == EVENT_TYPES)
        heap_types_note_types(&walk->types, event);
    else
        heap_roots_note(&walk->roots, &walk->types, event);
}

static void destroy(void *context)
{
    struct heap_walk *walk = context;
    heap_types_deinit(&walk->types);
    heap_roots_deinit(&walk->roots);
    buffer_deinit(&walk->objects.packed);
    buffer_deinit(&walk->references.packed);
    free(walk);
}

struct heap_walk *heap_walk_listen(struct trace *trace)
{
    struct heap_walk *walk = NEW(struct heap_walk);
    walk->trace = trace;
    trace_listen(trace, &(struct listener){walk, wants, on_event, .destroy = destroy});
    heap_walk_listen_for_modules(walk, trace);
    return walk;
}

uint32_t heap_walk_progress(const struct heap_walk *walk)
{
    return (uint32_t)MIN_OF(walk->objects.count, UINT32_MAX);
}

// Returns whether the objects had exactly the references that came.
static bool unpack_objects(struct heap_walk *walk, struct heap_graph *graph)
{
    AUTO_FREE uint32_t *types = xcalloc(walk->types.types.count, sizeof *types); // the graph's, by index
    struct cursor c = cursor_over(walk->objects.packed.data, walk->objects.packed.size);
    uint64_t address = 0, references_left = walk->references.count;
    bool lacks_references = false;
    heap_graph_reserve(graph, walk->objects.count);
    while (cursor_left(&c)) {
        address = unpack_address(&c, address);
        uint64_t size = cursor_varint(&c), index = cursor_varint(&c), wanted = cursor_varint(&c);
        uint64_t taken = MIN_OF(wanted, references_left);
        if (!types[index]) {
            if (walk->namer.name)
                heap_types_rename(&walk->types, (uint32_t)index,
                                  walk->namer.name(walk->namer.context, walk->types.types.items[index].id));
            types[index] = heap_types_export(&walk->types, (uint32_t)index, graph);
            walk->unnamed_types += !*heap_types_name(&walk->types, (uint32_t)index);
        }
        heap_graph_add_object(graph, address, size, types[index], (uint32_t)taken);
        references_left -= taken;
        lacks_references |= taken < wanted;
    }
    buffer_deinit(&walk->objects.packed);
    return !lacks_references && !references_left;
}

static void unpack_references(struct heap_walk *walk, const struct heap_index *index, struct heap_graph *graph)
{
    struct cursor c = cursor_over(walk->references.packed.data, walk->references.packed.size);
    uint32_t count = heap_edge_count(graph);
    graph->edges = xcalloc(count, sizeof *graph->edges);
    uint64_t address = 0;
    for (uint32_t edge = 0; edge < count; edge++) {
        address = unpack_address(&c, address);
        graph->edges[edge] = heap_index_find(index, address);
    }
    buffer_deinit(&walk->references.packed);
}

static void note_loss(const struct heap_walk *walk, bool is_whole, struct heap_graph *graph)
{
    const char *effect = "so counts may be too low, and retained sizes and paths wrong";
    if (walk->trace->lost_events)
        heap_graph_notice(graph, WARNING_INCOMPLETE,
                          "the snapshot is incomplete: the runtime's buffer overflowed and %s events were lost, %s",
                          format_count((int64_t)walk->trace->lost_events).text, effect);
    else if (!is_whole || walk->objects.has_gap || walk->references.has_gap)
        heap_graph_notice(graph, WARNING_INCOMPLETE,
                          "the snapshot is incomplete: part of the heap walk is missing from its recording, %s",
                          effect);
    else if (walk->namer.lack)
        heap_graph_notice(graph, WARNING_NO_SYMBOLS, "%s", walk->namer.lack);
    else if (walk->unnamed_types && !walk->namer.name)
        heap_graph_notice(graph, "unnamed-types",
                          "%s types have no name. The runtime names a type only once for as long as any trace with its "
                          "Type keyword (0x80000) runs: stop that trace, and take the snapshot again",
                          format_count(walk->unnamed_types).text);
}

void heap_walk_name_types(struct heap_walk *walk, struct type_namer namer)
{
    walk->namer = namer;
}

static void describe_origin(const struct heap_walk *walk, struct heap_graph *graph)
{
    const struct trace *trace = walk->trace;
    graph->origin = (struct heap_origin){
        .app = trace->recording.app ? arena_strdup(&graph->arena, trace->recording.app) : NULL,
        .pid = trace->header.pid,
        .time_unix_ns = (int64_t)((uint64_t)trace->header.start_unix_ns + (uint64_t)walk->time_ns),
        .is_32_bit = trace->header.pointer_size == 4,
        .all_alive = true,
    };
}

struct error *heap_walk_finish(struct heap_walk *walk, struct heap_graph **out)
{
    if (!heap_walk_progress(walk))
        return error_create(ERROR_INPUT, "it holds no heap walk");
    if (MAX_OF(walk->objects.count, walk->references.count + walk->roots.roots.count) > HEAP_LIMIT)
        return error_create(ERROR_UNSUPPORTED, "the heap has more than 2 billion objects or references");

    struct time_span collection = heap_roots_collection_at(&walk->roots, walk->time_ns);
    struct heap_graph *graph = heap_graph_create();
    bool has_all_references = unpack_objects(walk, graph);
    SCOPED(heap_index) struct heap_index index = heap_index_build(graph);
    unpack_references(walk, &index, graph);
    heap_roots_export(&walk->roots, &walk->types, collection, walk->time_ns, &index, graph);
    heap_graph_link_dependents(graph);
    heap_graph_seal(graph);
    note_loss(walk, has_all_references && collection.end_ns < INT64_MAX, graph);
    describe_origin(walk, graph);
    *out = graph;
    return NULL;
}
