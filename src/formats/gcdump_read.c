// Turns the nodes of a .gcdump into objects and roots.
#include "base/text.h"
#include "base/units.h"
#include "formats/detect.h"
#include "formats/gcdump.h"
#include "formats/gcdump_file.h"
#include "formats/nettrace.h"

enum { MICROSOFT_NODE_CAP = 10000000 };

struct reader {
    struct gcdump_file file;
    struct heap_graph *graph;
    uint32_t *types;         // by the file's type: the graph's, or 0 while no object has it
    uint32_t *objects;       // by the file's node: the graph's, or HEAP_NOWHERE
    ARRAY(uint32_t) markers; // the file's nodes that are named in brackets, and are no objects
};

struct node {
    const struct gcdump_type *type;
    uint32_t index, size, child_count;
    struct cursor children;
    bool is_damaged;
};

static void reader_deinit(struct reader *r)
{
    gcdump_file_deinit(&r->file);
    free(r->types);
    free(r->objects);
    array_deinit(&r->markers);
}

static inline struct node take_node(const struct gcdump_file *file, uint32_t index)
{
    uint32_t offset;
    memcpy(&offset, file->offsets + 4 * (size_t)index, sizeof offset);
    struct cursor c = file->blob;
    cursor_skip(&c, offset);
    uint32_t head = (uint32_t)gcdump_take_number(&c);
    bool has_type = head >> 1 < file->types.count;
    const struct gcdump_type *type = &file->types.items[has_type ? head >> 1 : 0];
    uint32_t size = head & 1 ? (uint32_t)gcdump_take_number(&c) : type->size;
    uint32_t child_count = (uint32_t)gcdump_take_number(&c);
    return (struct node){type, index, size, child_count, c, !has_type || c.overrun || size > INT32_MAX};
}

// A child that the file does not have gives the node itself, which holds nothing more.
static inline uint32_t take_child(const struct gcdump_file *file, struct node *node)
{
    uint32_t child = node->index + (uint32_t)gcdump_take_number(&node->children);
    return child < file->node_count ? child : node->index;
}

// Microsoft's tools split a type by size, and PerfView describes arrays: `Byte[] (Bytes > 10K,NoPtrs,ElemSize=1)`.
static uint32_t add_type(struct heap_graph *graph, const struct gcdump_type *type)
{
    const char *suffix = strstr(type->name, " (");
    bool has_suffix = suffix && (strstr(suffix, "(Bytes > ") || strstr(suffix, "Ptrs,ElemSize="));
    AUTO_FREE char *name = xstrndup(type->name, has_suffix ? (size_t)(suffix - type->name) : strlen(type->name));
    return heap_graph_add_type(graph, name, text_starts_with(type->module, "Module(0x") ? "" : type->module);
}

static inline void add_object(struct reader *r, const struct node *node)
{
    uint32_t *type = &r->types[node->type - r->file.types.items];
    if (!*type)
        *type = add_type(r->graph, node->type);
    uint64_t address;
    memcpy(&address, r->file.addresses + 8 * (size_t)node->index, sizeof address);
    uint32_t object = heap_graph_add_object(r->graph, address, node->size, *type, node->child_count);
    r->objects[node->index] = object;
    if (r->graph->multipliers)
        r->graph->multipliers[object] = node->type->multiplier;
}

static struct error *add_objects(struct reader *r)
{
    size_t child_budget = MIN_OF(cursor_left(&r->file.blob), HEAP_LIMIT); // a child takes a byte at least
    for (uint32_t index = 0; index < r->file.node_count; index++) {
        struct node node = take_node(&r->file, index);
        if (node.is_damaged || node.child_count > child_budget)
            return error_create(ERROR_INPUT, "its node %s is damaged", format_count(index).text);
        child_budget -= node.child_count;
        if (!node.size && (node.type->name[0] == '[' || index == r->file.root))
            *array_push(&r->markers) = index;
        else if (node.size || !text_equal(node.type->name, "UNDEFINED")) // which was referred to, and never seen
            add_object(r, &node);
    }
    return NULL;
}

static void add_edges(struct reader *r)
{
    uint32_t *edge = r->graph->edges = xcalloc(heap_edge_count(r->graph) + (size_t)1, sizeof *edge);
    for (uint32_t index = 0; index < r->file.node_count; index++) {
        if (r->objects[index] == HEAP_NOWHERE)
            continue;
        struct node node = take_node(&r->file, index);
        for (uint32_t left = node.child_count; left; left--)
            *edge++ = r->objects[take_child(&r->file, &node)];
    }
}

// A marker that is still to be visited, and the kind of root that the one above it stands for.
struct group {
    uint32_t index;
    enum heap_root_kind kind;
};

// The kind of root that a marker stands for, and in `field` the static that it names, if any.
static enum heap_root_kind classify(const char *title, enum heap_root_kind above, struct buffer *field)
{
    field->size = 0;
    if (text_starts_with(title, GCDUMP_STATIC_PREFIX)) {
        title += strlen(GCDUMP_STATIC_PREFIX);
        buffer_put(field, title, strlen(title) - text_ends_with(title, "]"));
        return above == ROOT_THREAD_STATIC ? above : ROOT_STATIC;
    }
    enum heap_root_kind kind = gcdump_root_kind(title);
    return kind ? kind : above;
}

static void add_roots(struct reader *r)
{
    SCOPED(map) struct map seen = {0};
    SCOPED(buffer) struct buffer field = {0};
    AUTO_ARRAY ARRAY(struct group) groups = {0};
    heap_graph_add_root(r->graph, ROOT_OTHER, "", r->objects[r->file.root]);
    if (r->objects[r->file.root] == HEAP_NOWHERE)
        *array_push(&groups) = (struct group){r->file.root, ROOT_OTHER};
    *map_at(&seen, r->file.root) = true;
    for (size_t i = 0; i < groups.count; i++) {
        struct node node = take_node(&r->file, groups.items[i].index);
        enum heap_root_kind kind = classify(node.type->name, groups.items[i].kind, &field);
        for (uint32_t left = node.child_count; left; left--) {
            uint32_t child = take_child(&r->file, &node);
            if (r->objects[child] != HEAP_NOWHERE)
                heap_graph_add_root(r->graph, kind, buffer_text(&field), r->objects[child]);
            else if (!(*map_at(&seen, child))++)
                *array_push(&groups) = (struct group){child, kind};
        }
    }
}

static void add_dependents(struct reader *r)
{
    array_each (index, &r->markers) {
        struct node node = take_node(&r->file, *index);
        if (!text_equal(node.type->name, GCDUMP_DEPENDENT_PAIRS))
            continue;
        for (uint32_t left = node.child_count / 2; left; left--) {
            uint32_t key = take_child(&r->file, &node), value = take_child(&r->file, &node);
            *array_push(&r->graph->dependents) = (struct heap_link){r->objects[key], r->objects[value]};
        }
    }
}

// What other tools leave unsaid.
static void judge_origin(struct heap_graph *graph, const struct gcdump_file *file)
{
    struct heap_origin *origin = &graph->origin;
    bool is_microsofts = origin->tool && text_equal(origin->tool, "dotnet-gcdump");
    origin->stored_nodes = file->node_count;
    origin->all_alive = is_microsofts || (origin->tool && text_starts_with(origin->tool, "clrlens"));
    if (is_microsofts && file->node_count >= MICROSOFT_NODE_CAP)
        heap_graph_notice(graph, WARNING_INCOMPLETE,
                          "dotnet-gcdump stops at 10 million objects, and this snapshot reached that limit, so counts "
                          "are too low and paths may be missing. `clrlens gcdump collect` has no such limit");
    if (origin->log && strstr(origin->log, "exceeded the maximum number of node"))
        heap_graph_notice(graph, WARNING_INCOMPLETE, "PerfView stopped at its limit on nodes, so counts are too low");
    if (file->is_sampled)
        heap_graph_notice(graph, "sampled",
                          "the snapshot holds a sample of the heap. Counts and bytes are scaled up by type, and "
                          "retained sizes are rough");
}

struct error *gcdump_read(struct cursor file, struct heap_graph **out)
{
    AUTO(heap_graph) struct heap_graph *graph = heap_graph_create();
    SCOPED(reader) struct reader r = {.graph = graph};
    TRY(gcdump_file_parse(file, &r.file, graph));
    r.types = xcalloc(r.file.types.count + 1, sizeof *r.types);
    r.objects = xcalloc(r.file.node_count, sizeof *r.objects);
    heap_graph_reserve_exactly(graph, r.file.node_count);
    if (r.file.is_sampled)
        graph->multipliers = xcalloc(graph->node_capacity, sizeof *graph->multipliers);

    TRY(add_objects(&r));
    add_edges(&r);
    add_roots(&r);
    add_dependents(&r);
    heap_graph_seal(graph);
    judge_origin(graph, &r.file);
    *out = STEAL(graph);
    return NULL;
}

// The serializer's name follows its length, and the name of the first object's type comes soon after.
static bool is_gcdump(struct cursor head)
{
    enum { SOON = 512 };
    size_t size = MIN_OF(cursor_left(&head), SOON), name_size = strlen(NETTRACE_SERIALIZER);
    return size >= 4 + name_size && memcmp(head.at + 4, NETTRACE_SERIALIZER, name_size) == 0 &&
           memmem(head.at, size, "GCHeapDump", strlen("GCHeapDump"));
}

// The format looks back by offsets, so it is read from memory.
static struct error *read_gcdump(struct input *input, struct heap_graph **out)
{
    SCOPED(buffer) struct buffer file = {0};
    for (struct cursor bytes = input_read(input); cursor_left(&bytes); bytes = input_read(input)) {
        if (file.size > UINT32_MAX)
            return error_create(ERROR_INPUT, "it is larger than the 4 GiB that its format allows");
        buffer_put(&file, bytes.at, cursor_left(&bytes));
    }
    struct error *err = input_fault(input) ? error_create(ERROR_INPUT, "%s", input_fault(input))
                                           : gcdump_read(cursor_over(file.data, file.size), out);
    return err && !err->hint ? error_hint(err, "copy it again, or take another with `clrlens gcdump collect`") : err;
}

const struct input_format gcdump_input = {"a heap snapshot", ".gcdump", .recognise = is_gcdump,
                                          .read_heap = read_gcdump};
