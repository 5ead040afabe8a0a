// The file's nodes are the graph's, under the same numbers, with node 0 as the root of all. A few more follow them.
#include "base/units.h"
#include "formats/gcdump.h"
#include "formats/gcdump_format.h"

enum { PIECE_SIZE = 256 * KIB };

enum extra_node { EXTRA_STATICS, EXTRA_THREAD_STATICS, EXTRA_DEPENDENTS, EXTRA_COUNT };

// As in Microsoft's tools, the objects of one type that differ much in size get types of their own.
static const char *const size_classes[] = {
    "", " (Bytes > 1K)", " (Bytes > 10K)", " (Bytes > 100K)", " (Bytes > 1M)", " (Bytes > 10M)", " (Bytes > 100M)"};

struct file_type {
    uint32_t type, size_class; // the graph's
    int32_t size;
};

struct writer {
    const struct heap_graph *graph;
    struct output *out;
    uint64_t flushed; // the bytes that have left the output's buffer

    uint32_t *type_numbers; // by the graph's type and size class: the index in `types`, plus 1
    ARRAY(struct file_type) types;
    uint64_t total_size, clamped;
    struct buffer blob;
};

static void writer_deinit(struct writer *w)
{
    free(w->type_numbers);
    array_deinit(&w->types);
    buffer_deinit(&w->blob);
}

static uint64_t position(const struct writer *w)
{
    return w->flushed + w->out->buffer.size;
}

static void pace(struct writer *w)
{
    if (w->out->buffer.size < PIECE_SIZE)
        return;
    w->flushed = position(w);
    output_flush(w->out);
}

static void put_bytes(struct writer *w, const void *data, size_t size)
{
    for (size_t done = 0, piece; done < size && !w->out->failed; done += piece, pace(w)) {
        piece = MIN_OF(size - done, (size_t)PIECE_SIZE);
        buffer_put(&w->out->buffer, (const char *)data + done, piece);
    }
}

// Returns where the type is, for later objects of the same.
static uint32_t begin_object(struct writer *w, const char *type, uint32_t version, uint32_t oldest_reader)
{
    struct buffer *out = &w->out->buffer;
    buffer_put_u8(out, GCDUMP_BEGIN);
    uint32_t label = (uint32_t)position(w);
    buffer_put(out, (const uint8_t[]){GCDUMP_BEGIN, GCDUMP_NULL}, 2);
    buffer_put_u32(out, version);
    buffer_put_u32(out, oldest_reader);
    gcdump_put_string(out, type);
    buffer_put_u8(out, GCDUMP_END);
    return label;
}

static inline int32_t stored_size(const struct heap_graph *graph, uint32_t node)
{
    return (int32_t)MIN_OF(graph->sizes[node], INT32_MAX);
}

static inline uint32_t size_class_of(int32_t size)
{
    if (size <= 1000)
        return 0;
    uint32_t size_class = 1;
    for (int64_t bound = 10000; size >= bound && size_class < COUNT_OF(size_classes) - 1; bound *= 10)
        size_class++;
    return size_class;
}

static inline uint32_t *type_number(const struct writer *w, uint32_t node)
{
    return &w->type_numbers[w->graph->types[node] * COUNT_OF(size_classes) +
                            size_class_of(stored_size(w->graph, node))];
}

static void gather_types(struct writer *w)
{
    const struct heap_graph *graph = w->graph;
    w->type_numbers = xcalloc(graph->type_table.count * COUNT_OF(size_classes), sizeof *w->type_numbers);
    for (uint32_t node = 0; node < graph->node_count; node++) {
        int32_t size = stored_size(graph, node);
        uint32_t *number = type_number(w, node);
        if (!*number) {
            *array_push(&w->types) = (struct file_type){graph->types[node], size_class_of(size), size};
            *number = (uint32_t)w->types.count;
        }
        w->total_size += (uint64_t)size;
        w->clamped += graph->sizes[node] > INT32_MAX;
    }
}

static void put_type(struct buffer *out, const char *name, int32_t size, const char *module)
{
    gcdump_put_string(out, name);
    buffer_put_u32(out, (uint32_t)size);
    gcdump_put_string(out, module);
}

static bool is_static(enum heap_root_kind kind)
{
    return kind == ROOT_STATIC || kind == ROOT_THREAD_STATIC;
}

// Type 0 is for nodes that are not defined, and the extra nodes' types come last.
static void put_types(struct writer *w)
{
    struct buffer *out = &w->out->buffer;
    buffer_put_u32(out, (uint32_t)(1 + w->types.count + EXTRA_COUNT));
    put_type(out, "UNDEFINED", 0, NULL);
    array_each (entry, &w->types) {
        const struct heap_type *type = &w->graph->type_table.items[entry->type];
        AUTO_FREE char *name = is_static(type->root_kind) ? xasprintf(GCDUMP_STATIC_PREFIX "%s]", type->name)
                               : type->root_kind || !entry->type
                                   ? xstrdup(gcdump_root_title(type->root_kind))
                                   : xasprintf("%s%s", type->name, size_classes[entry->size_class]);
        AUTO_FREE char *module = *type->module ? xasprintf("%s.dll", type->module) : NULL;
        put_type(out, name, entry->size, module);
        pace(w);
    }
    put_type(out, gcdump_root_title(ROOT_STATIC), 0, NULL);
    put_type(out, gcdump_root_title(ROOT_THREAD_STATIC), 0, NULL);
    put_type(out, GCDUMP_DEPENDENT_PAIRS, 0, NULL);
}

// Writes the node's offset, and adds the node to the blob. `size` is negative if it is the type's.
__attribute__((always_inline)) static inline void put_node(struct writer *w, uint32_t node, uint32_t type, int32_t size,
                                                           const uint32_t *children, size_t count)
{
    buffer_put_u32(&w->out->buffer, (uint32_t)w->blob.size);
    uint32_t kept = 0;
    for (size_t i = 0; i < count; i++)
        kept += children[i] != HEAP_NOWHERE;
    uint8_t *start = (uint8_t *)buffer_reserve(&w->blob, (count + 3) * GCDUMP_NUMBER_MAX_SIZE);
    uint8_t *at = gcdump_put_number(start, (int32_t)(type << 1 | (size >= 0)));
    if (size >= 0)
        at = gcdump_put_number(at, size);
    at = gcdump_put_number(at, (int32_t)kept);
    for (size_t i = 0; i < count; i++)
        if (children[i] != HEAP_NOWHERE)
            at = gcdump_put_number(at, (int32_t)(children[i] - node));
    w->blob.size += (size_t)(at - start);
}

// A node whose children are the statics of one kind; or for ROOT_NONE, the other roots and those two nodes.
static void put_group(struct writer *w, uint32_t node, uint32_t type, enum heap_root_kind kind)
{
    const struct heap_graph *graph = w->graph;
    AUTO_ARRAY ARRAY(uint32_t) children = {0};
    for (uint32_t extra = EXTRA_STATICS; kind == ROOT_NONE && extra <= EXTRA_THREAD_STATICS; extra++)
        *array_push(&children) = graph->node_count + extra;
    for (uint32_t root = graph->first_root; root < graph->node_count; root++) {
        enum heap_root_kind own = heap_type_of(graph, root)->root_kind;
        if (kind == (is_static(own) ? own : ROOT_NONE))
            *array_push(&children) = root;
    }
    put_node(w, node, type, -1, children.items, children.count);
}

static void put_nodes(struct writer *w)
{
    const struct heap_graph *graph = w->graph;
    buffer_put_u32(&w->out->buffer, graph->node_count + EXTRA_COUNT);
    buffer_fill(&w->blob, 0, 2); // Microsoft's reader takes offset 0 for "not defined"
    put_group(w, 0, *type_number(w, 0), ROOT_NONE);
    for (uint32_t node = 1; node < graph->node_count && w->blob.size <= INT32_MAX; node++, pace(w)) {
        uint32_t type = *type_number(w, node), first = graph->first_edges[node];
        int32_t size = stored_size(graph, node);
        put_node(w, node, type, size == w->types.items[type - 1].size ? -1 : size, graph->edges + first,
                 graph->first_edges[node + 1] - first);
    }
    uint32_t node = graph->node_count, type = (uint32_t)w->types.count + 1;
    put_group(w, node + EXTRA_STATICS, type + EXTRA_STATICS, ROOT_STATIC);
    put_group(w, node + EXTRA_THREAD_STATICS, type + EXTRA_THREAD_STATICS, ROOT_THREAD_STATIC);
    put_node(w, node + EXTRA_DEPENDENTS, type + EXTRA_DEPENDENTS, -1, (const uint32_t *)graph->dependents.items,
             2 * graph->dependents.count);
}

static struct error *put_graph(struct writer *w)
{
    const struct heap_graph *graph = w->graph;
    struct buffer *out = &w->out->buffer;
    begin_object(w, "Graphs.MemoryGraph", 1, 0);
    buffer_put_u64(out, w->total_size);
    buffer_put_u32(out, 0); // the root
    put_types(w);
    put_nodes(w);

    uint64_t rest = w->blob.size + 8 * (uint64_t)graph->node_count + 64 * graph->ranges.count + MIB;
    if (w->blob.size > INT32_MAX || position(w) + rest > UINT32_MAX)
        return error_hint(error_create(ERROR_UNSUPPORTED,
                                       "%s objects with %s references are more than a .gcdump can hold: its offsets "
                                       "end at 2 GiB of references, and at 4 GiB in all",
                                       format_count(graph->first_root - 1).text,
                                       format_count(heap_edge_count(graph)).text),
                          "take the snapshot earlier, while the heap is smaller");
    buffer_put_u32(out, (uint32_t)w->blob.size);
    put_bytes(w, w->blob.data, w->blob.size);
    buffer_put_u32(out, graph->node_count + EXTRA_COUNT);
    put_bytes(w, graph->addresses, graph->node_count * sizeof *graph->addresses);
    buffer_fill(out, 0, EXTRA_COUNT * sizeof *graph->addresses);
    buffer_put(out, (const uint8_t[]){GCDUMP_BYTE, !graph->origin.is_32_bit, GCDUMP_END}, 3);
    return NULL;
}

static void put_segment(struct buffer *out, const struct heap_range *range)
{
    buffer_put_u64(out, range->start);
    buffer_put_u64(out, range->end);
    for (enum heap_generation generation = HEAP_GEN0; generation <= HEAP_PINNED; generation++)
        buffer_put_u64(out, generation == range->generation ? range->end : 0);
    buffer_put_u8(out, GCDUMP_END);
}

static void put_segments(struct writer *w)
{
    struct buffer *out = &w->out->buffer;
    uint64_t size = 0;
    array_each (range, &w->graph->ranges)
        size += range->end - range->start;
    begin_object(w, "DotNetHeapInfo", 0, 0);
    buffer_put_u64(out, size);
    buffer_put_u32(out, (uint32_t)w->graph->ranges.count);
    uint32_t type = 0;
    array_each (range, &w->graph->ranges) {
        if (type) {
            buffer_put(out, (const uint8_t[]){GCDUMP_BEGIN, GCDUMP_REFERENCE}, 2);
            buffer_put_u32(out, type);
        } else {
            type = begin_object(w, "GCHeapDumpSegment", 1, 1);
        }
        put_segment(out, range);
    }
    buffer_put_u8(out, GCDUMP_END);
}

static void put_log(const struct writer *w)
{
    SCOPED(buffer) struct buffer log = {0};
    array_each (notice, &w->graph->notices)
        buffer_printf(&log, GCDUMP_NOTICE_PREFIX "%s" GCDUMP_NOTICE_INFIX "%s\n", notice->code, notice->message);
    if (w->clamped)
        buffer_printf(&log,
                      GCDUMP_NOTICE_PREFIX
                      "huge-objects" GCDUMP_NOTICE_INFIX
                      "%s of the objects are larger than the 2 GiB that a .gcdump can tell, and count as 2 GiB\n",
                      format_count((int64_t)w->clamped).text);
    buffer_puts(&log, w->graph->origin.log ? w->graph->origin.log : "");
    gcdump_put_string(&w->out->buffer, buffer_text(&log));
}

static void put_origin(struct buffer *out, const struct heap_origin *origin)
{
    buffer_put_u64(out, origin->time_unix_ns ? (uint64_t)(origin->time_unix_ns / 100 + GCDUMP_TICKS_AT_1970) : 0);
    gcdump_put_string(out, origin->machine);
    gcdump_put_string(out, origin->app);
    buffer_put_u32(out, origin->pid);
    buffer_put_u64(out, 0); // committed bytes
    buffer_put_u64(out, origin->resident_bytes);
}

// No COM objects, in a region that a reader may skip by way of the table of forward references; the tool; the trailer.
static void put_end(struct writer *w)
{
    struct buffer *out = &w->out->buffer;
    buffer_put(out, (const uint8_t[]){GCDUMP_SKIP, 0, 0, 0, 0, GCDUMP_NULL}, 6);
    uint32_t region_end = (uint32_t)position(w);
    buffer_put_u8(out, GCDUMP_STRING);
    gcdump_put_string(out, "clrlens " CLRLENS_VERSION);
    buffer_put(out, (const uint8_t[]){GCDUMP_END, GCDUMP_END}, 2);
    uint32_t table = (uint32_t)position(w);
    buffer_put(out, (const uint32_t[]){1, region_end, table, table + 8}, 16);
}

struct error *gcdump_write(const struct heap_graph *graph, struct output *out)
{
    SCOPED(writer) struct writer w = {graph, out};
    gather_types(&w);
    gcdump_put_string(&out->buffer, GCDUMP_SIGNATURE);
    begin_object(&w, "GCHeapDump", 10, 8);
    TRY(put_graph(&w));
    buffer_put_u8(&out->buffer, !graph->origin.is_32_bit);
    buffer_put(&out->buffer, (const float[]){1, 1}, 8); // the average multipliers
    buffer_put_u8(&out->buffer, GCDUMP_NULL);           // JavaScript's heap
    put_segments(&w);
    put_log(&w);
    put_origin(&out->buffer, &graph->origin);
    buffer_put_u32(&out->buffer, 0); // multipliers by type
    put_end(&w);
    return NULL;
}
