#include "model/heap_graph.h"

#include "base/text.h"

const char *const heap_generation_names[] = {"0", "1", "2", "large", "pinned", NULL};

static uint32_t add_type(struct heap_graph *graph, const char *name, const char *module, size_t module_size,
                         enum heap_root_kind kind)
{
    SCOPED(buffer) struct buffer key = {0};
    buffer_put_u8(&key, (uint8_t)kind);
    buffer_put(&key, name, strlen(name) + 1);
    buffer_put(&key, module, module_size);
    uint32_t type = interner_add(&graph->type_keys, key.data, key.size) - 1;
    if (type == graph->type_table.count) {
        const char *stored = interner_text(&graph->type_keys, type + 1) + 1;
        *array_push(&graph->type_table) = (struct heap_type){stored, stored + strlen(stored) + 1, kind};
    }
    return type;
}

struct heap_graph *heap_graph_create(void)
{
    struct heap_graph *graph = NEW(struct heap_graph);
    heap_graph_reserve(graph, 1);
    graph->first_edges[0] = 0;
    heap_graph_add_object(graph, 0, 0, add_type(graph, "", "", 0, ROOT_NONE), 0);
    return graph;
}

void heap_graph_destroy(struct heap_graph *graph)
{
    if (!graph)
        return;
    free(graph->addresses);
    free(graph->sizes);
    free(graph->types);
    free(graph->first_edges);
    free(graph->multipliers);
    free(graph->edges);
    array_deinit(&graph->type_table);
    array_deinit(&graph->ranges);
    array_deinit(&graph->dependents);
    array_deinit(&graph->notices);
    arena_deinit(&graph->arena);
    map_deinit(&graph->huge_sizes);
    interner_deinit(&graph->type_keys);
    array_deinit(&graph->roots);
    free(graph);
}

uint32_t heap_graph_add_type(struct heap_graph *graph, const char *name, const char *module)
{
    module = text_basename(module);
    bool has_extension = text_has_extension(module, ".dll") || text_has_extension(module, ".exe");
    return add_type(graph, *name ? name : "[unnamed type]", module, strlen(module) - (has_extension ? 4 : 0),
                    ROOT_NONE);
}

void heap_graph_reserve(struct heap_graph *graph, size_t count)
{
    if (graph->node_count + count <= graph->node_capacity)
        return;
    size_t capacity = graph->node_capacity = MAX_OF(graph->node_count + count, graph->node_capacity * 3 / 2);
    graph->addresses = xreallocarray(graph->addresses, capacity, sizeof *graph->addresses);
    graph->sizes = xreallocarray(graph->sizes, capacity, sizeof *graph->sizes);
    graph->types = xreallocarray(graph->types, capacity, sizeof *graph->types);
    graph->first_edges = xreallocarray(graph->first_edges, capacity + 1, sizeof *graph->first_edges);
    if (graph->multipliers)
        graph->multipliers = xreallocarray(graph->multipliers, capacity, sizeof *graph->multipliers);
}

void heap_graph_reserve_exactly(struct heap_graph *graph, size_t count)
{
    heap_graph_reserve(graph, count);
    memory_in_large_pages(graph->addresses, count * sizeof *graph->addresses);
    memory_in_large_pages(graph->sizes, count * sizeof *graph->sizes);
    memory_in_large_pages(graph->types, count * sizeof *graph->types);
    memory_in_large_pages(graph->first_edges, count * sizeof *graph->first_edges);
}

void heap_graph_add_root(struct heap_graph *graph, enum heap_root_kind kind, const char *field, uint32_t object)
{
    if (object != HEAP_NOWHERE)
        *array_push(&graph->roots) = (struct heap_root){kind, add_type(graph, field, "", 0, kind), object};
}

static int compare_links(const void *left, const void *right)
{
    const struct heap_link *a = left, *b = right;
    return COMPARE(map_pair(a->from, a->to), map_pair(b->from, b->to));
}

// From the back, so that each edge moves once, and in place.
void heap_graph_link_dependents(struct heap_graph *graph)
{
    array_sort(&graph->dependents, compare_links);
    uint32_t left = (uint32_t)graph->dependents.count, end = heap_edge_count(graph), node = graph->node_count;
    graph->edges = xreallocarray(graph->edges, (size_t)end + left + 1, sizeof *graph->edges);
    for (; left; left--) {
        struct heap_link link = graph->dependents.items[left - 1];
        uint32_t start = node > link.from ? graph->first_edges[link.from + 1] : end;
        memmove(graph->edges + start + left, graph->edges + start, (end - start) * sizeof *graph->edges);
        graph->edges[start + left - 1] = link.to;
        for (; node > link.from; node--)
            graph->first_edges[node] += left;
        end = start;
    }
}

static int compare_roots(const void *left, const void *right)
{
    const struct heap_root *a = left, *b = right;
    int order = COMPARE(map_pair(a->kind, a->type), map_pair(b->kind, b->type));
    return order ? order : COMPARE(a->object, b->object);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct heap_range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

static void add_root_node(struct heap_graph *graph, uint32_t type)
{
    heap_graph_reserve(graph, 1);
    uint32_t node = heap_graph_add_object(graph, 0, 0, type, 0);
    if (graph->multipliers)
        graph->multipliers[node] = 0;
}

void heap_graph_seal(struct heap_graph *graph)
{
    if (!graph->first_root)
        graph->first_root = graph->node_count;
    array_sort(&graph->ranges, compare_ranges);
    array_sort(&graph->roots, compare_roots);
    graph->edges = xreallocarray(graph->edges, heap_edge_count(graph) + graph->roots.count + 1, sizeof *graph->edges);
    array_each (root, &graph->roots) {
        if (root == graph->roots.items || root[-1].type != root->type)
            add_root_node(graph, root->type);
        graph->edges[graph->first_edges[graph->node_count]++] = root->object;
    }
    array_deinit(&graph->roots);
}

void heap_graph_notice(struct heap_graph *graph, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&graph->arena, format, arguments);
    va_end(arguments);
    *array_push(&graph->notices) = (struct warning){arena_strdup(&graph->arena, code), message};
}

bool heap_is_complete(const struct heap_graph *graph)
{
    array_each (notice, &graph->notices)
        if (text_equal(notice->code, WARNING_INCOMPLETE))
            return false;
    return true;
}

static int compare_to_range(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct heap_range *range = item;
    return address < range->start ? -1 : address >= range->end;
}

enum heap_generation heap_generation_of(const struct heap_graph *graph, uint32_t node, size_t *hint)
{
    if (!graph->ranges.count)
        return HEAP_NO_GENERATION;
    const uint64_t *address = &graph->addresses[node];
    const struct heap_range *range = &graph->ranges.items[*hint];
    if (compare_to_range(address, range) != 0)
        range = bsearch(address, graph->ranges.items, graph->ranges.count, sizeof *range, compare_to_range);
    if (!range)
        return HEAP_NO_GENERATION;
    *hint = (size_t)(range - graph->ranges.items);
    return range->generation;
}
