// Objects and references come as two numbered series of events, from one thread. An object tells how many of the
// references are its own, so after a gap in either series no further reference can be placed.
#include "decode/heap_walk.h"

#include "base/units.h"
#include "decode/heap_roots.h"
#include "decode/layouts.h"
#include "model/heap_index.h"

enum { RECENT_TYPES = 256 };

struct series {
    uint32_t next_index;
    bool has_gap;
};

struct heap_walk {
    const struct trace *trace;
    struct heap_graph *graph; // its types are indexes in `types` until the end
    struct heap_types types;
    struct heap_roots roots;
    struct buffer targets; // each reference's address, as 64 bits

    bool has_begun, is_over, is_too_large;
    uint64_t thread;
    int64_t time_ns; // of its first object or reference
    struct series objects, references;
    struct map_slot recent_types[RECENT_TYPES]; // id -> index + 1
};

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
    if (walk->is_over || walk->is_too_large)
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
    struct heap_graph *graph = walk->graph;
    struct cursor c = event_payload(event);
    if (!continue_series(walk, &walk->objects, event, &c))
        return;
    unsigned pointer_size = event->type->pointer_size == 4 ? 4 : 8;
    size_t count = cursor_left(&c) / (pointer_size + 24);
    heap_graph_reserve(graph, count);
    for (; count; count--) {
        uint64_t address = cursor_pointer(&c, pointer_size), size = cursor_u64(&c);
        uint32_t type = type_index(walk, cursor_u64(&c));
        uint64_t edge_count = cursor_u64(&c);
        if (graph->node_count == HEAP_LIMIT || edge_count > HEAP_LIMIT - heap_edge_count(graph)) {
            walk->is_too_large = true;
            return;
        }
        heap_graph_add_object(graph, address, size, type, walk->objects.has_gap ? 0 : (uint32_t)edge_count);
    }
}

static void note_references(struct heap_walk *walk, const struct event *event)
{
    struct cursor c = event_payload(event);
    if (!continue_series(walk, &walk->references, event, &c) || walk->references.has_gap)
        return;
    unsigned pointer_size = event->type->pointer_size == 4 ? 4 : 8;
    size_t count = cursor_left(&c) / (pointer_size + 4);
    char *targets = buffer_reserve(&walk->targets, 8 * count);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = cursor_pointer(&c, pointer_size);
        cursor_skip(&c, 4); // ReferencingFieldID, which is always 0
        memcpy(targets + 8 * i, &address, 8);
    }
    walk->targets.size += 8 * count;
}

static bool is_module(uint32_t known)
{
    return known == EVENT_MODULE_LOAD || known == EVENT_MODULE_AT_START || known == EVENT_MODULE_AT_END;
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_HEAP_OBJECTS || type->known == EVENT_HEAP_REFERENCES || type->known == EVENT_TYPES ||
           is_module(type->known) || heap_roots_wants(type);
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
    else if (is_module(known))
        heap_types_note_module(&walk->types, event);
    else
        heap_roots_note(&walk->roots, &walk->types, event);
}

static void destroy(void *context)
{
    struct heap_walk *walk = context;
    heap_graph_destroy(walk->graph);
    heap_types_deinit(&walk->types);
    heap_roots_deinit(&walk->roots);
    buffer_deinit(&walk->targets);
    free(walk);
}

struct heap_walk *heap_walk_listen(struct trace *trace)
{
    struct heap_walk *walk = NEW(struct heap_walk);
    walk->trace = trace;
    walk->graph = heap_graph_create();
    trace_listen(trace, &(struct listener){walk, wants, on_event, .destroy = destroy});
    return walk;
}

uint32_t heap_walk_progress(const struct heap_walk *walk)
{
    return walk->graph->node_count - 1;
}

static void name_types(struct heap_walk *walk)
{
    struct heap_graph *graph = walk->graph;
    AUTO_FREE uint32_t *named = xcalloc(walk->types.types.count + 1, sizeof *named);
    for (uint32_t node = 1; node < graph->node_count; node++) {
        uint32_t index = graph->types[node];
        if (!named[index])
            named[index] = heap_types_export(&walk->types, index, graph);
        graph->types[node] = named[index];
    }
}

// Each edge takes the place of half an address, so this needs no more memory. Returns whether all were there.
static bool resolve_references(struct heap_walk *walk, const struct heap_index *index)
{
    struct heap_graph *graph = walk->graph;
    size_t received = walk->targets.size / 8, expected = heap_edge_count(graph), count = MIN_OF(received, expected);
    for (uint32_t node = graph->node_count; graph->first_edges[node] > count; node--)
        graph->first_edges[node] = (uint32_t)count;
    char *bytes = buffer_detach(&walk->targets);
    for (size_t i = 0; i < count; i++) {
        uint64_t address;
        memcpy(&address, bytes + 8 * i, sizeof address);
        uint32_t node = heap_index_find(index, address);
        memcpy(bytes + 4 * i, &node, sizeof node);
    }
    graph->edges = xreallocarray(bytes, count + 1, sizeof *graph->edges);
    return received == expected;
}

static void note_loss(const struct heap_walk *walk, bool is_whole)
{
    const char *effect = "so counts may be too low, and retained sizes and paths wrong";
    if (walk->trace->lost_events)
        heap_graph_notice(walk->graph, WARNING_INCOMPLETE,
                          "the snapshot is incomplete: the runtime's buffer overflowed and %s events were lost, %s",
                          format_count((int64_t)walk->trace->lost_events).text, effect);
    else if (!is_whole || walk->objects.has_gap || walk->references.has_gap)
        heap_graph_notice(walk->graph, WARNING_INCOMPLETE,
                          "the snapshot is incomplete: part of the heap walk is missing from its recording, %s",
                          effect);
}

static void describe_origin(const struct heap_walk *walk)
{
    const struct trace *trace = walk->trace;
    struct heap_graph *graph = walk->graph;
    graph->origin = (struct heap_origin){
        .app = trace->recording.app ? arena_strdup(&graph->arena, trace->recording.app) : NULL,
        .pid = trace->header.pid,
        .time_unix_ns = (int64_t)((uint64_t)trace->header.start_unix_ns + (uint64_t)walk->time_ns),
        .is_32_bit = trace->header.pointer_size == 4,
        .all_alive = true,
    };
}

static int64_t measure_pause(const struct heap_walk *walk)
{
    struct time_span pause = heap_roots_span(&walk->roots, walk->time_ns, EVENT_SUSPEND_BEGIN, EVENT_RESTART_END);
    return pause.start_ns >= 0 && pause.end_ns < INT64_MAX ? pause.end_ns - pause.start_ns : 0;
}

struct error *heap_walk_finish(struct heap_walk *walk, struct heap_walk_result *out)
{
    if (!heap_walk_progress(walk))
        return error_create(ERROR_INPUT, "it holds no heap walk");
    if (walk->is_too_large || walk->roots.roots.count > HEAP_LIMIT)
        return error_create(ERROR_UNSUPPORTED, "the heap has more than 2 billion objects, references or roots");

    struct time_span collection = heap_roots_span(&walk->roots, walk->time_ns, EVENT_GC_START, EVENT_GC_END);
    SCOPED(heap_index) struct heap_index index = heap_index_build(walk->graph);
    name_types(walk);
    bool has_all_references = resolve_references(walk, &index);
    heap_roots_export(&walk->roots, &walk->types, collection, walk->time_ns, &index, walk->graph);
    heap_graph_link_dependents(walk->graph);
    heap_graph_seal(walk->graph);
    note_loss(walk, has_all_references && collection.end_ns < INT64_MAX);
    describe_origin(walk);
    out->pause_ns = measure_pause(walk);
    out->graph = STEAL(walk->graph);
    return NULL;
}
