// Finds the paths from the roots to one object.
//
// Mostly few roots reach it, and a search forwards from each, straight through memory, is over before a graph could be
// built. What a search saw in vain is never looked at again. But each root that does reach the object may cost a search
// of the whole heap, so once that has cost as much as the graph would, one search backwards through it does the rest.
#include "inspect/walk.h"

struct path_taker {
    bool (*visit)(void *context, const struct clr_path *path);
    void *context;
    ARRAY(uint64_t) objects;
};

// Returns whether more paths are wanted.
static bool hand_over(struct path_taker *taker, const struct clr_root *root)
{
    size_t count = taker->objects.count;
    taker->objects.count = 0;
    return !count || taker->visit(taker->context, &(struct clr_path){root, taker->objects.items, count});
}

struct forward_search {
    struct reader reader;
    const struct clr_heap *heap;
    const struct clr_segment *segment; // the last that was met
    uint64_t target;

    uint8_t *seen;        // a bit for each word of the heap
    uint64_t *first_bits; // by segment
    uint64_t *queue;      // the objects of this search, breadth first
    uint32_t *parents;    // their holders' places in it
    size_t count, capacity, current;
    uint64_t holder; // the object at `current`
    bool has_found;
    struct map onwards; // an object on a path that was found -> the next

    struct map dependents;     // key -> the index + 1 of a handle
    uint32_t *next_dependents; // by handle: another of the same key, likewise
};

static void forward_search_deinit(struct forward_search *search)
{
    free(search->seen);
    free(search->first_bits);
    free(search->queue);
    free(search->parents);
    map_deinit(&search->onwards);
    map_deinit(&search->dependents);
    free(search->next_dependents);
}

static struct forward_search forward_search_for(struct clr *clr, uint64_t target)
{
    const struct knowledge *known = &clr->known;
    const struct clr_heap *heap = &known->heap;
    struct forward_search search = {{clr},
                                    heap,
                                    heap->segments.items,
                                    target,
                                    .first_bits = xcalloc(heap->segments.count, sizeof(uint64_t)),
                                    .next_dependents = xcalloc(known->handles.count, sizeof(uint32_t))};
    uint64_t words = 0;
    array_each (segment, &heap->segments) {
        search.first_bits[segment - heap->segments.items] = words;
        words += (segment->end - segment->start + 7) / 8;
    }
    search.seen = xcalloc(words / 8 + 1, 1);
    search.capacity = MIN_OF(words / (OBJECT_MINIMUM / 8) + 1, HEAP_LIMIT);
    search.queue = xcalloc(search.capacity, sizeof(uint64_t));
    search.parents = xcalloc(search.capacity, sizeof(uint32_t));
    for (uint32_t i = 0; i < known->handles.count; i++) {
        uint64_t *first =
            known->handles.items[i].dependent ? map_at(&search.dependents, known->handles.items[i].object) : NULL;
        if (first) {
            search.next_dependents[i] = (uint32_t)*first;
            *first = i + 1;
        }
    }
    return search;
}

// Returns whether the bit was clear. An address outside the heap has none.
static inline bool set_bit(struct forward_search *search, uint64_t address, bool value)
{
    if (address - search->segment->start >= search->segment->end - search->segment->start) {
        const struct clr_segment *segment = clr_segment_of(search->heap, address);
        if (!segment)
            return false;
        search->segment = segment;
    }
    uint64_t bit =
        search->first_bits[search->segment - search->heap->segments.items] + (address - search->segment->start) / 8;
    uint8_t before = search->seen[bit / 8], mask = (uint8_t)(1U << bit % 8);
    search->seen[bit / 8] = value ? before | mask : before & (uint8_t)~mask;
    return !(before & mask);
}

static inline __attribute__((always_inline)) void meet(struct forward_search *search, uint64_t address)
{
    if (!address || search->has_found || search->count == search->capacity || !set_bit(search, address, true))
        return;
    search->queue[search->count] = address;
    search->parents[search->count++] = (uint32_t)search->current;
    search->has_found = address == search->target;
}

static inline bool meet_field(void *context, uint64_t offset)
{
    struct forward_search *search = context;
    meet(search, reader_word(&search->reader, search->holder + offset));
    return !search->has_found;
}

static void search_from(struct forward_search *search, uint64_t start)
{
    struct clr *clr = search->reader.clr;
    const struct shape *shape = NULL;
    search->count = search->current = 0;
    search->has_found = false;
    for (meet(search, start); search->current < search->count && !search->has_found; search->current++) {
        uint64_t address = search->queue[search->current],
                 method_table = reader_word(&search->reader, address) & ~(uint64_t)7;
        if (!shape || shape->method_table != method_table)
            shape = shape_at(clr, method_table);
        if (!shape)
            continue;
        uint32_t length = shape->component_size ? (uint32_t)reader_word(&search->reader, address + 8) : 0;
        search->holder = address;
        shape_each_reference(shape, MIN_OF(shape_size(shape, length), search->capacity * OBJECT_MINIMUM), meet_field,
                             search);
        meet(search, shape->allocator);
        for (uint64_t i = map_get(&search->dependents, address); i; i = search->next_dependents[i - 1])
            meet(search, clr->known.handles.items[i - 1].dependent);
    }
}

// The target is the last in the queue. All that this search saw may also lead to it, and so is forgotten.
static void remember_path(struct forward_search *search)
{
    for (size_t place = search->count - 1; place; place = search->parents[place])
        *map_at(&search->onwards, search->queue[search->parents[place]]) = search->queue[place];
    for (size_t place = 0; place < search->count; place++)
        set_bit(search, search->queue[place], false);
}

// Returns how many roots it has dealt with. The rest of a shortest path is a shortest path too.
static size_t search_forwards(struct clr *clr, uint64_t target, struct path_taker *taker)
{
    SCOPED(forward_search) struct forward_search search = forward_search_for(clr, target);
    size_t done = 0;
    for (size_t repeated = 0; done < clr->known.roots.count && repeated < 2 * search.capacity; done++) {
        const struct clr_root *root = &clr->known.roots.items[done];
        if (!map_get(&search.onwards, root->object)) {
            search_from(&search, root->object);
            if (!search.has_found)
                continue;
            repeated += search.count;
            remember_path(&search);
        }
        for (uint64_t object = root->object; object; object = map_get(&search.onwards, object))
            *array_push(&taker->objects) = object;
        if (!hand_over(taker, root))
            return clr->known.roots.count;
    }
    return done;
}

// By node: the next object on a shortest way to `target`, or HEAP_NOWHERE. The caller frees it.
static uint32_t *find_ways_to(const struct heap_graph *graph, uint32_t target)
{
    uint32_t count = graph->first_root, edge_count = graph->first_edges[count];
    AUTO_FREE uint32_t *starts = xcalloc((size_t)count + 1, sizeof *starts),
                       *holders = xcalloc((size_t)edge_count + 1, sizeof *holders);
    for (uint32_t edge = 0; edge < edge_count; edge++)
        starts[graph->edges[edge]]++;
    for (uint32_t node = 1; node <= count; node++)
        starts[node] += starts[node - 1];
    for (uint32_t node = count; --node;)
        heap_each_edge (edge, graph, node)
            holders[--starts[graph->edges[edge]]] = node;

    uint32_t *next = xcalloc(count, sizeof *next);
    AUTO_FREE uint32_t *queue = xcalloc(count, sizeof *queue);
    queue[0] = next[target] = target;
    for (uint32_t done = 0, queued = 1; done < queued; done++) {
        for (uint32_t node = queue[done], i = starts[node]; i < starts[node + 1]; i++) {
            if (!next[holders[i]]) {
                next[holders[i]] = node;
                queue[queued++] = holders[i];
            }
        }
    }
    return next;
}

static struct error *search_backwards(struct clr *clr, uint64_t target, size_t first_root, struct path_taker *taker)
{
    struct heap_graph *graph;
    TRY(clr_graph(clr, &graph));
    uint32_t last = heap_index_find(&clr->known.index, target);
    AUTO_FREE uint32_t *next = find_ways_to(graph, last);
    for (size_t i = first_root; i < clr->known.roots.count; i++) {
        const struct clr_root *root = &clr->known.roots.items[i];
        for (uint32_t node = heap_index_find(&clr->known.index, root->object); next[node];
             node = node == last ? HEAP_NOWHERE : next[node])
            *array_push(&taker->objects) = graph->addresses[node];
        if (!hand_over(taker, root))
            break;
    }
    return NULL;
}

struct error *clr_paths_to(struct clr *clr, uint64_t target, bool (*visit)(void *context, const struct clr_path *path),
                           void *context)
{
    const struct clr_root *roots;
    size_t count;
    TRY(clr_expect_object(clr, target));
    TRY(clr_roots(clr, &roots, &count));
    struct path_taker taker = {visit, context};
    size_t done = clr->known.graph ? 0 : search_forwards(clr, target, &taker);
    struct error *err = done < count ? search_backwards(clr, target, done, &taker) : clr_failure(clr);
    array_deinit(&taker.objects);
    return err;
}
