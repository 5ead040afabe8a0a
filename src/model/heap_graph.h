// The objects of a heap and the references between them, in flat arrays, whatever their source.
//
// A source adds objects, roots and dependent handles, and then seals the graph. That gives each distinct root, such as
// one static field, a node of its own behind the objects, so that an analysis meets nothing but nodes and edges.
#pragma once
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/interner.h"
#include "model/report.h"

// Node 0 has no edges and is no object. An edge to it leads nowhere, and keeps its place in the order of the fields.
enum { HEAP_NOWHERE = 0 };

// The most objects, references or roots that a source may add, so that their sums fit 32 bits.
#define HEAP_LIMIT ((uint32_t)INT32_MAX)

// An object that several roots hold is explained by the earliest of these.
enum heap_root_kind {
    ROOT_NONE,
    ROOT_STATIC,
    ROOT_THREAD_STATIC,
    ROOT_STRONG_HANDLE,
    ROOT_PINNING_HANDLE,
    ROOT_COM,
    ROOT_OTHER,
    ROOT_LOCAL,
    ROOT_PINNING_LOCAL,
    ROOT_FINALIZER,
    // From here on, a root holds only what nothing else does.
    ROOT_DEPENDENT, // the value of a dependent handle whose key the source does not tell
    ROOT_UNKNOWN,
};

// Nodes of one name and module share a type. A root's node has a type of its own.
struct heap_type {
    const char
        *name; // as PerfView spells it: System.Collections.Generic.List<System.String>. Of a root: its field, or ""
    const char *module; // System.Private.CoreLib, or ""
    enum heap_root_kind root_kind;
};

enum heap_generation { HEAP_GEN0, HEAP_GEN1, HEAP_GEN2, HEAP_LARGE, HEAP_PINNED, HEAP_NO_GENERATION };

// By enum heap_generation: "0", "1", "2", "large", "pinned". Ends in NULL.
extern const char *const heap_generation_names[];

struct heap_range {
    uint64_t start, end;
    enum heap_generation generation;
};

struct heap_link {
    uint32_t from, to;
};

struct heap_root {
    uint32_t kind, type, object;
};

// Text is NULL, and a number 0, where the source does not say.
struct heap_origin {
    const char *app, *machine, *tool;
    const char *log; // without the notices
    uint32_t pid;
    int64_t time_unix_ns;
    uint64_t resident_bytes;
    uint32_t stored_nodes; // in its file, with those that only group the roots
    bool is_32_bit;
    bool all_alive; // the heap was walked right after a full collection
};

// A notice with this code means that objects or references are missing.
#define WARNING_INCOMPLETE "incomplete"

// What a source that has the objects' contents can tell about them, by address. It is slow, so ask only for what is
// shown. The functions are NULL for any other source.
struct heap_contents {
    void *context;
    // Appends the field of `from` that refers to `to`, if there is one.
    bool (*put_field)(void *context, uint64_t from, uint64_t to, struct buffer *out);
    // A string's text, which lasts until the next call.
    struct utf16 (*read_string)(void *context, uint64_t address);
};

struct heap_graph {
    uint32_t node_count; // with node 0
    uint32_t first_root; // once sealed: the objects are 1 up to here, and the roots follow in the order of their kinds

    // By node.
    uint64_t *addresses;
    uint32_t *sizes; // see heap_size
    uint32_t *types;
    uint32_t *first_edges; // a node's edges end where the next one's begin; there is one more entry for the last
    float *multipliers;    // NULL unless the heap was sampled: for how many objects each one stands

    uint32_t *edges;
    ARRAY(struct heap_type) type_table;
    ARRAY(struct heap_range) ranges;    // by address once sealed. Empty if generations are unknown
    ARRAY(struct heap_link) dependents; // the edges that are dependent handles, from key to value

    struct heap_origin origin;
    struct heap_contents contents;
    ARRAY(struct warning) notices; // what every report on this heap must say
    struct arena arena;

    size_t node_capacity;
    struct map huge_sizes;
    struct interner type_keys;
    ARRAY(struct heap_root) roots; // until sealed
};

struct heap_graph *heap_graph_create(void);
void heap_graph_destroy(struct heap_graph *graph);
DEFINE_AUTO(heap_graph)

// `module` may be a path. Both are copied.
uint32_t heap_graph_add_type(struct heap_graph *graph, const char *name, const char *module);

// Makes room for `count` more objects, within HEAP_LIMIT.
void heap_graph_reserve(struct heap_graph *graph, size_t count);

// The same for a source that knows how many will come, and so will fill the room.
void heap_graph_reserve_exactly(struct heap_graph *graph, size_t count);

// There must be room. The source fills in `edges` before it seals the graph.
static inline uint32_t heap_graph_add_object(struct heap_graph *graph, uint64_t address, uint64_t size, uint32_t type,
                                             uint32_t edge_count)
{
    uint32_t node = graph->node_count++;
    graph->addresses[node] = address;
    graph->sizes[node] = (uint32_t)MIN_OF(size, UINT32_MAX);
    graph->types[node] = type;
    graph->first_edges[node + 1] = graph->first_edges[node] + edge_count;
    if (size >= UINT32_MAX)
        *map_at(&graph->huge_sizes, node) = size;
    return node;
}

// `field` is Type.Field for a static, and otherwise "".
void heap_graph_add_root(struct heap_graph *graph, enum heap_root_kind kind, const char *field, uint32_t object);

// Gives the key of each of `dependents` an edge to its value, behind its others, for a source that has none yet.
void heap_graph_link_dependents(struct heap_graph *graph);

// May be called again, for roots of a later kind than any so far.
void heap_graph_seal(struct heap_graph *graph);

void heap_graph_notice(struct heap_graph *graph, const char *code, const char *format, ...) PRINTF(3, 4);
bool heap_is_complete(const struct heap_graph *graph);

static inline uint64_t heap_size(const struct heap_graph *graph, uint32_t node)
{
    return graph->sizes[node] < UINT32_MAX ? graph->sizes[node] : map_get(&graph->huge_sizes, node);
}

// What a node counts for in a sum: one object and its size, unless the heap was sampled.
static inline double heap_count(const struct heap_graph *graph, uint32_t node)
{
    return graph->multipliers ? graph->multipliers[node] : 1;
}

static inline double heap_bytes(const struct heap_graph *graph, uint32_t node)
{
    return (double)(int64_t)heap_size(graph, node) * heap_count(graph, node);
}

static inline const struct heap_type *heap_type_of(const struct heap_graph *graph, uint32_t node)
{
    return &graph->type_table.items[graph->types[node]];
}

static inline uint32_t heap_edge_count(const struct heap_graph *graph)
{
    return graph->first_edges[graph->node_count];
}

// `edge` runs through the indexes in `edges` of the node's edges.
#define heap_each_edge(edge, graph, node) /* NOLINTNEXTLINE(*-macro-parentheses) */                 \
    for (uint32_t edge = (graph)->first_edges[node], edge##_end = (graph)->first_edges[(node) + 1]; \
         (edge) < edge##_end; (edge)++)

// `*hint` starts at 0, and makes a series of calls in the order of the nodes fast.
enum heap_generation heap_generation_of(const struct heap_graph *graph, uint32_t node, size_t *hint);
