// A hash map from 64-bit keys to 64-bit values, in which an absent key reads as 0. A zeroed map is empty and ready.
//
// To map a key to an array index, store the index plus one.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_slot {
    uint64_t key, value; // key 0 marks a free slot
};

struct map {
    struct map_slot *slots; // open addressing, at most half full
    size_t count, mask;
    uint64_t value_of_zero; // key 0 lives here
};

void map_deinit(struct map *map);

// Forgets every key, and keeps the memory.
void map_clear(struct map *map);

static inline uint64_t map_hash(uint64_t key)
{
    __extension__ unsigned __int128 product = (unsigned __int128)key * 0x9e3779b97f4a7c15U;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

// The slot that holds `key`, or the free one where it would go.
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
    size_t index = map_hash(key) & map->mask;
    while (map->slots[index].key != key && map->slots[index].key)
        index = (index + 1) & map->mask;
    return &map->slots[index];
}

static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    if (!key)
        return map->value_of_zero;
    return map->slots ? map_probe(map, key)->value : 0;
}

// The value of `key`, to read or write, until the map next changes.
uint64_t *map_at(struct map *map, uint64_t key) __attribute__((returns_nonnull));

// Returns the value that `key` had.
uint64_t map_remove(struct map *map, uint64_t key);

// Steps through the keys whose value is not 0, in no order. `*position` starts at 0.
bool map_next(const struct map *map, size_t *position, struct map_slot *out);

// Two 32-bit ids as one key.
static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}
