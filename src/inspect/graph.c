// Builds the heap graph after a census, in two walks: one numbers the objects, and one turns references into edges.
#include "base/text.h"
#include "base/units.h"
#include "inspect/names.h"
#include "inspect/walk.h"

static struct error *too_large(void)
{
    return error_hint(error_create(ERROR_UNSUPPORTED, "the heap has more than %s objects or references",
                                   format_count(HEAP_LIMIT).text),
                      "`dumpheap -stat` needs no graph, and has no such limit");
}

static void introduce(struct heap_graph *graph, struct shape *shape)
{
    SCOPED(buffer) struct buffer name = {0};
    name_put_type(&name, shape->type->raw_name, NAME_HEAP);
    shape->graph_type = heap_graph_add_type(graph, buffer_text(&name), shape->type->module_path);
}

static bool put_field(void *context, uint64_t from, uint64_t to, struct buffer *out)
{
    return clr_put_reference_name(context, from, to, out);
}

static struct utf16 read_string(void *context, uint64_t address)
{
    struct clr *clr = context;
    size_t size, units = clr_read_value(clr, address + 8, ELEMENT_U4);
    const uint8_t *bytes = clr->space->view(clr->space, address + 12, 1, &size);
    if (bytes && size >= 2 * units)
        return (struct utf16){bytes, units};
    clr_read(clr, address + 12, buffer_reserve(&clr->known.text, 2 * units), 2 * units);
    return (struct utf16){(const uint8_t *)clr->known.text.data, units};
}

static void describe_origin(struct clr *clr, struct heap_graph *graph)
{
    graph->contents = (struct heap_contents){clr, put_field, read_string};
    graph->origin = (struct heap_origin){.app = *clr->facts.app ? arena_strdup(&graph->arena, clr->facts.app) : NULL,
                                         .pid = clr->facts.pid,
                                         .time_unix_ns = clr->facts.is_live ? clock_unix_ns() : 0,
                                         .resident_bytes = clr->process.stat.resident_bytes};
    array_each (stretch, &clr->known.stretches)
        *array_push(&graph->ranges) = (struct heap_range){stretch->start, stretch->end, stretch->generation};
}

static struct error *add_objects(struct clr *clr, struct heap_graph *graph)
{
    const struct clr_tally *tallies;
    size_t count, objects = 0;
    TRY(clr_census(clr, &tallies, &count));
    while (count--)
        objects += tallies[count].count;
    if (objects >= HEAP_LIMIT)
        return too_large();
    heap_graph_reserve_exactly(graph, objects + clr->known.roots.count);
    array_each (shape, &clr->known.shape_list)
        if ((*shape)->count && !(*shape)->type->is_free)
            introduce(graph, *shape);

    struct walker walker = {clr};
    array_each (stretch, &clr->known.stretches)
        for (walker_enter(&walker, stretch); graph->node_count <= objects && walker_next(&walker);)
            if (walker.shape->graph_type)
                heap_graph_add_object(graph, walker.address, walker.size, walker.shape->graph_type, 0);
    heap_index_deinit(&clr->known.index);
    clr->known.index = heap_index_build(graph);
    return NULL;
}

struct linker {
    struct reader reader;
    struct walker walker;
    const struct heap_index *index;
    uint32_t *edges;
    size_t count, capacity;
};

static inline void link_to(struct linker *linker, uint64_t address)
{
    uint32_t node = address ? heap_index_find(linker->index, address) : HEAP_NOWHERE;
    if (node == HEAP_NOWHERE)
        return;
    if (linker->count == linker->capacity)
        linker->edges = xreallocarray(linker->edges, linker->capacity += linker->capacity / 2 + 1024, sizeof node);
    linker->edges[linker->count++] = node;
}

static inline bool link_field(void *context, uint64_t offset)
{
    struct linker *linker = context;
    link_to(linker, reader_word(&linker->reader, linker->walker.address + offset));
    return true;
}

static struct error *link_objects(struct clr *clr, struct heap_graph *graph)
{
    size_t guess = (size_t)3 * graph->node_count; // what is not used is never touched
    struct linker linker = {{clr}, {clr}, &clr->known.index, xcalloc(guess, sizeof(uint32_t)), 0, guess};
    struct walker *walker = &linker.walker;
    uint32_t node = 1;
    array_each (stretch, &clr->known.stretches) {
        for (walker_enter(walker, stretch);
             node < graph->node_count && linker.count < HEAP_LIMIT && walker_next(walker);) {
            if (walker->address != graph->addresses[node])
                continue; // free space
            shape_each_reference(walker->shape, walker->size, link_field, &linker);
            link_to(&linker, walker->shape->allocator);
            graph->first_edges[++node] = (uint32_t)linker.count;
        }
    }
    while (node < graph->node_count)
        graph->first_edges[++node] = (uint32_t)linker.count;
    free(graph->edges);
    graph->edges = linker.edges;
    return linker.count < HEAP_LIMIT ? NULL : too_large();
}

static void add_roots(const struct knowledge *known, struct heap_graph *graph)
{
    array_each (handle, &known->handles) {
        struct heap_link link = {heap_index_find(&known->index, handle->object),
                                 heap_index_find(&known->index, handle->dependent)};
        if (link.from && link.to)
            *array_push(&graph->dependents) = link;
    }
    heap_graph_link_dependents(graph);
    array_each (root, &known->roots)
        heap_graph_add_root(graph, root->kind, root->field, heap_index_find(&known->index, root->object));
}

static struct error *build(struct clr *clr)
{
    const struct clr_root *roots;
    size_t count;
    TRY(clr_roots(clr, &roots, &count));
    AUTO(heap_graph) struct heap_graph *graph = heap_graph_create();
    describe_origin(clr, graph);
    TRY(add_objects(clr, graph));
    TRY(link_objects(clr, graph));
    add_roots(&clr->known, graph);
    heap_graph_seal(graph); // its nodes for the roots have room, so the index holds
    array_each (notice, &clr->notices)
        heap_graph_notice(graph, notice->code, "%s", notice->message);
    clr->known.graph = STEAL(graph);
    return NULL;
}

struct error *clr_graph(struct clr *clr, struct heap_graph **out)
{
    if (!clr->known.graph)
        TRY(build(clr));
    *out = clr->known.graph;
    return NULL;
}

struct error *clr_into_graph(struct clr *clr, struct heap_graph **out)
{
    AUTO(clr) struct clr *owned = clr;
    struct heap_graph *graph;
    TRY(clr_graph(clr, &graph));
    graph->contents = (struct heap_contents){0};
    *out = STEAL(clr->known.graph);
    return NULL;
}
