#include "model/code_map.h"

#include "base/text.h"

enum { MAX_CANDIDATES = 1 << 16 }; // bounds the search where ranges pile up on one address
enum { GRAIN = 64 };

struct range {
    uint64_t start, end;
    uint64_t module_id;
    int64_t load_ns, unload_ns;
    uint32_t method;
    uint32_t module; // 0 if it was not known when the range came
};

// Ranges by start, each with the furthest end so far, which tells a search backwards when to stop.
struct index_entry {
    uint64_t start, reach;
    uint32_t range;
};

struct location {
    uint64_t address;
    int64_t time_ns;
    uint32_t method; // for one without an address
};

struct code_map {
    struct method_table methods;
    struct interner module_names;
    struct map modules; // the runtime's id -> name
    ARRAY(struct range) ranges;
    struct map loaded; // start and method -> index + 1, until unloaded
    ARRAY(struct index_entry) index;

    ARRAY(struct location) locations; // id - 1
    struct map by_address, by_method;
    struct map grains; // address / GRAIN -> a bit for each byte there that is in `by_address`
    uint32_t version;
    bool has_unloads;
    struct method rest;
};

struct code_map *code_map_create(void)
{
    struct code_map *map = NEW(struct code_map);
    map->version = 1;
    map->rest = UNNAMED_METHOD;
    return map;
}

void code_map_destroy(struct code_map *map)
{
    if (!map)
        return;
    method_table_deinit(&map->methods);
    interner_deinit(&map->module_names);
    map_deinit(&map->modules);
    array_deinit(&map->ranges);
    map_deinit(&map->loaded);
    array_deinit(&map->index);
    array_deinit(&map->locations);
    map_deinit(&map->by_address);
    map_deinit(&map->by_method);
    map_deinit(&map->grains);
    free(map);
}

void code_map_add_module(struct code_map *map, uint64_t module_id, const char *path)
{
    const char *name = text_basename(path);
    size_t size = strlen(name) - (text_has_extension(name, ".dll") || text_has_extension(name, ".exe") ? 4 : 0);
    *map_at(&map->modules, module_id) = interner_add(&map->module_names, name, size);
}

// Returns whether `address` lies in the range, and had a location.
static bool retire_location(struct code_map *map, uint64_t address, uint64_t start, uint64_t size)
{
    if (address - start >= size || !map_remove(&map->by_address, address))
        return false;
    *map_at(&map->grains, address / GRAIN) &= ~(UINT64_C(1) << address % GRAIN);
    return true;
}

static void retire_locations(struct code_map *map, uint64_t start, uint64_t size)
{
    bool retired = false;
    if (size / GRAIN <= map->locations.count) {
        for (uint64_t grain = start / GRAIN; grain <= (start + size) / GRAIN; grain++)
            for (uint64_t bits = map_get(&map->grains, grain); bits; bits &= bits - 1)
                retired |= retire_location(map, grain * GRAIN + (unsigned)__builtin_ctzll(bits), start, size);
    } else {
        array_each (location, &map->locations)
            retired |= retire_location(map, location->address, start, size);
    }
    if (retired)
        map->version = map->version % (UINT32_MAX - 1) + 1;
}

void code_map_add(struct code_map *map, enum code_change change, int64_t time_ns, const struct code_range *code)
{
    uint32_t method = method_table_add(&map->methods, code->method);
    uint64_t key = code->start ^ map_hash(method);
    uint64_t *number = map_at(&map->loaded, key);
    if (!*number) {
        *array_push(&map->ranges) = (struct range){.start = code->start,
                                                   .load_ns = change == CODE_LOADED ? time_ns : INT64_MIN,
                                                   .unload_ns = INT64_MAX,
                                                   .method = method};
        *number = map->ranges.count;
    }
    struct range *range = &map->ranges.items[*number - 1];
    range->end = range->start + code->size; // a later event knows better than an entry point, whose size is a guess
    if (code->module_id) {
        range->module_id = code->module_id;
        range->module = (uint32_t)map_get(&map->modules, code->module_id);
    }
    map->index.count = 0;

    if (change == CODE_UNLOADED) {
        range->unload_ns = time_ns;
        map_remove(&map->loaded, key);
        map->has_unloads = true;
    }
    // A load retires too, because a stack from before the unload may come after it in the stream.
    if (map->has_unloads && change != CODE_PRESENT)
        retire_locations(map, code->start, code->size);
}

static uint32_t find_location(struct code_map *map, struct map *ids, uint64_t key, struct location location)
{
    uint64_t id = map_get(ids, key);
    if (!id) {
        *array_push(&map->locations) = location;
        id = *map_at(ids, key) = map->locations.count;
    }
    return (uint32_t)id;
}

uint32_t code_map_locate(struct code_map *map, uint64_t address, int64_t time_ns)
{
    uint32_t limit = code_map_limit(map),
             id = find_location(map, &map->by_address, address, (struct location){address, time_ns});
    if (id == limit)
        *map_at(&map->grains, address / GRAIN) |= UINT64_C(1) << address % GRAIN;
    return id;
}

uint32_t code_map_locate_method(struct code_map *map, struct method method)
{
    uint32_t id = method_table_add(&map->methods, method);
    return find_location(map, &map->by_method, id, (struct location){.method = id});
}

uint32_t code_map_limit(const struct code_map *map)
{
    return (uint32_t)map->locations.count + 1;
}

uint32_t code_map_version(const struct code_map *map)
{
    return map->version;
}

static int compare_starts(const void *left, const void *right)
{
    const struct index_entry *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->range, b->range);
}

static void build_index(struct code_map *map)
{
    for (uint32_t i = 0; i < map->ranges.count; i++)
        *array_push(&map->index) = (struct index_entry){.start = map->ranges.items[i].start, .range = i};
    array_sort(&map->index, compare_starts);
    uint64_t reach = 0;
    array_each (entry, &map->index)
        entry->reach = reach = MAX_OF(reach, map->ranges.items[entry->range].end);
}

// Of two ranges that hold an address and were not yet unloaded, whether `a` is the likelier at that time.
static bool is_likelier(const struct range *a, const struct range *b, int64_t time_ns)
{
    if (a->unload_ns != b->unload_ns)
        return a->unload_ns < b->unload_ns; // the other can only have come after it
    if (a->start != b->start)
        return a->start > b->start; // the other's size was a guess
    if ((a->load_ns <= time_ns) != (b->load_ns <= time_ns))
        return a->load_ns <= time_ns;
    return a->load_ns <= time_ns ? a->load_ns > b->load_ns : a->load_ns < b->load_ns;
}

static const struct range *find_range(struct code_map *map, uint64_t address, int64_t time_ns)
{
    if (!map->index.count)
        build_index(map);
    size_t low = array_first_where(&map->index, it->start > address);
    const struct range *best = NULL;
    for (size_t i = low; i && low - i < MAX_CANDIDATES && map->index.items[i - 1].reach > address; i--) {
        const struct range *range = &map->ranges.items[map->index.items[i - 1].range];
        if (address < range->end && time_ns < range->unload_ns && (!best || is_likelier(range, best, time_ns)))
            best = range;
    }
    return best;
}

void code_map_name_the_rest(struct code_map *map, struct method method)
{
    map->rest = method;
}

struct method code_map_resolve(struct code_map *map, uint32_t id)
{
    struct location location = map->locations.items[id - 1];
    if (location.method)
        return method_table_get(&map->methods, location.method);
    const struct range *range = find_range(map, location.address, location.time_ns);
    if (!range) // a call that ends a method returns to the byte behind it
        range = find_range(map, location.address - 1, location.time_ns);
    if (!range)
        return map->rest;

    struct method method = method_table_get(&map->methods, range->method);
    uint32_t module = range->module ? range->module : (uint32_t)map_get(&map->modules, range->module_id);
    method.module = interner_text(&map->module_names, module);
    return method;
}

void code_map_settle(struct code_map *map)
{
    for (uint32_t id = 1; id < code_map_limit(map); id++)
        if (!map->locations.items[id - 1].method)
            map->locations.items[id - 1].method = method_table_add(&map->methods, code_map_resolve(map, id));
    map_clear(&map->modules);
    map_clear(&map->loaded);
    map_clear(&map->by_address);
    map_clear(&map->grains);
    map->ranges.count = map->index.count = 0;
    map->has_unloads = false;
}
