#include "base/map.h"

#include <string.h>

#include "base/memory.h"

void map_deinit(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

void map_clear(struct map *map)
{
    if (map->count)
        memset(map->slots, 0, (map->mask + 1) * sizeof *map->slots);
    map->count = 0;
    map->value_of_zero = 0;
}

static void grow(struct map *map)
{
    AUTO_FREE struct map_slot *old = map->slots;
    size_t old_size = old ? map->mask + 1 : 0;
    map->mask = old ? 2 * old_size - 1 : 15;
    map->slots = xcalloc(map->mask + 1, sizeof *map->slots);
    for (size_t i = 0; i < old_size; i++)
        if (old[i].key)
            *map_probe(map, old[i].key) = old[i];
}

uint64_t *map_at(struct map *map, uint64_t key)
{
    if (!key)
        return &map->value_of_zero;
    if (!map->slots || 2 * map->count > map->mask)
        grow(map);
    struct map_slot *slot = map_probe(map, key);
    map->count += !slot->key;
    slot->key = key;
    return &slot->value;
}

uint64_t map_remove(struct map *map, uint64_t key)
{
    uint64_t value = map_get(map, key);
    if (!key)
        map->value_of_zero = 0;
    if (!key || !map->slots || !map_probe(map, key)->key)
        return value;

    // Close the hole: move back each later key of the run that may live there.
    size_t hole = (size_t)(map_probe(map, key) - map->slots);
    for (size_t i = (hole + 1) & map->mask; map->slots[i].key; i = (i + 1) & map->mask) {
        if (((i - map_hash(map->slots[i].key)) & map->mask) >= ((i - hole) & map->mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole] = (struct map_slot){0};
    map->count--;
    return value;
}

bool map_next(const struct map *map, size_t *position, struct map_slot *out)
{
    size_t size = map->slots ? map->mask + 1 : 0;
    while (*position <= size) {
        size_t index = (*position)++;
        *out = index < size ? map->slots[index] : (struct map_slot){0, map->value_of_zero};
        if (out->value)
            return true;
    }
    return false;
}
