// Builds the heap graph in two walks: the first numbers the objects, and the second turns references into edges.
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

static void introduce(struct clr *clr, struct shape *shape)
{
    struct dac *dac = clr->dac;
    SCOPED(buffer) struct buffer name = {0};
    name_put_type(&name, shape->type->raw_name, NAME_HEAP);
    shape->graph_type = heap_graph_add_type(clr->known.graph, buffer_text(&name), shape->type->module_path);
    struct sos_collectible data = {0};
    if (DAC_CALL(dac, dac_interface(dac, DAC_SOS6), SOS6_COLLECTIBLE_DATA, shape->method_table,
                 dac_out(dac, 0, sizeof data)))
        dac_fetch(dac, 0, &data, sizeof data);
    shape->allocator = data.is_collectible ? clr_read_word(clr, data.allocator_handle) : 0;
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

struct error *clr_know_objects(struct clr *clr)
{
    struct knowledge *known = &clr->known;
    if (known->graph)
        return known->graph->node_count < HEAP_LIMIT ? NULL : too_large();
    TRY(clr_need_objects(clr));
    struct heap_graph *graph = known->graph = heap_graph_create();
    describe_origin(clr, graph);
    SCOPED(walker) struct walker walker = {clr};
    array_each (stretch, &known->stretches) {
        for (walker_enter(&walker, stretch); walker_next(&walker);) {
            if (walker.shape->type->is_free)
                continue;
            if (!walker.shape->graph_type)
                introduce(clr, walker.shape);
            if (graph->node_count == HEAP_LIMIT)
                return too_large();
            if (graph->node_count == graph->node_capacity)
                heap_graph_reserve(graph, 1);
            heap_graph_add_object(graph, walker.address, walker.size, walker.shape->graph_type, 0);
        }
    }
    known->index = heap_index_build(graph);
    return clr_failure(clr);
}

uint32_t clr_node_around(const struct clr *clr, uint64_t address)
{
    const struct heap_graph *graph = clr->known.graph;
    uint32_t low = 0, high = graph->first_root ? graph->first_root : graph->node_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        *(graph->addresses[middle] <= address ? &low : &high) = middle;
    }
    return address - graph->addresses[low] < heap_size(graph, low) ? low : HEAP_NOWHERE;
}

struct linker {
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

static inline void link_field(void *context, uint64_t offset)
{
    struct linker *linker = context;
    const struct walker *walker = &linker->walker;
    uint64_t slot = walker->address + offset, address;
    if (__builtin_expect(slot + sizeof address <= walker->window_end, 1))
        memcpy(&address, walker->window + (slot - walker->window_start), sizeof address);
    else
        address = clr_read_word(walker->clr, slot);
    link_to(linker, address);
}

static struct error *link_objects(struct clr *clr)
{
    struct heap_graph *graph = clr->known.graph;
    struct linker linker = {{clr}, &clr->known.index};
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

static struct error *complete(struct clr *clr)
{
    struct knowledge *known = &clr->known;
    const struct clr_root *roots;
    size_t count;
    TRY(clr_roots(clr, &roots, &count));
    TRY(link_objects(clr));
    array_each (handle, &known->handles) {
        struct heap_link link = {heap_index_find(&known->index, handle->object),
                                 heap_index_find(&known->index, handle->dependent)};
        if (link.from && link.to)
            *array_push(&known->graph->dependents) = link;
    }
    heap_graph_link_dependents(known->graph);
    for (size_t i = 0; i < count; i++)
        heap_graph_add_root(known->graph, roots[i].kind, roots[i].field,
                            heap_index_find(&known->index, roots[i].object));
    heap_graph_seal(known->graph);
    known->index.addresses = known->graph->addresses; // which the roots' nodes may have moved
    array_each (notice, &clr->notices)
        heap_graph_notice(known->graph, notice->code, "%s", notice->message);
    return NULL;
}

struct error *clr_graph(struct clr *clr, struct heap_graph **out)
{
    TRY(clr_know_objects(clr));
    *out = clr->known.graph;
    return clr->known.graph->first_root ? NULL : complete(clr);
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
