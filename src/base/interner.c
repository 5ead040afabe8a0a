#include "base/interner.h"

#include <string.h>
#include <xxhash.h>

void interner_deinit(struct interner *interner)
{
    arena_deinit(&interner->arena);
    array_deinit(&interner->entries);
    map_deinit(&interner->ids);
}

uint32_t interner_add(struct interner *interner, const void *data, size_t size)
{
    if (!size)
        return 0;
    // Different bytes with the same hash take the next key.
    for (uint64_t key = XXH3_64bits(data, size);; key++) {
        uint64_t *id = map_at(&interner->ids, key);
        if (!*id) {
            *array_push(&interner->entries) = (struct interned){arena_copy(&interner->arena, data, size), size};
            *id = interner->entries.count;
            return (uint32_t)*id;
        }
        struct interned known = interner_get(interner, (uint32_t)*id);
        if (known.size == size && memcmp(known.data, data, size) == 0)
            return (uint32_t)*id;
    }
}

uint32_t interner_find(const struct interner *interner, const void *data, size_t size)
{
    for (uint64_t key = XXH3_64bits(data, size);; key++) {
        uint32_t id = (uint32_t)map_get(&interner->ids, key);
        struct interned known = interner_get(interner, id);
        if (!id || (known.size == size && memcmp(known.data, data, size) == 0))
            return id;
    }
}

uint32_t interner_add_text(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

uint32_t interner_add_bounded(struct interner *interner, const char *text, uint32_t limit, const char *overflow)
{
    bool has_room = interner_limit(interner) <= limit || !*text || interner_find(interner, text, strlen(text));
    return interner_add_text(interner, has_room ? text : overflow);
}
