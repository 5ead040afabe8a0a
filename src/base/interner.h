// Gives equal strings, or equal runs of bytes, equal ids. A zeroed interner is empty and ready.
//
// Ids count up from 1, and 0 is always the empty string. What an id stands for never moves.
#pragma once
#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

struct interned {
    const char *data; // with a zero byte behind it, and aligned to 8
    size_t size;
};

struct interner {
    struct arena arena;
    ARRAY(struct interned) entries; // id - 1
    struct map ids;                 // by hash
};

void interner_deinit(struct interner *interner);

uint32_t interner_add(struct interner *interner, const void *data, size_t size);
uint32_t interner_add_text(struct interner *interner, const char *text);

// 0 if it was never added.
uint32_t interner_find(const struct interner *interner, const void *data, size_t size);
// Once there are `limit` ids, text that is new gets the id of `overflow`.
uint32_t interner_add_bounded(struct interner *interner, const char *text, uint32_t limit, const char *overflow);

static inline struct interned interner_get(const struct interner *interner, uint32_t id)
{
    return id && interner->entries.items ? interner->entries.items[id - 1] : (struct interned){"", 0};
}

static inline const char *interner_text(const struct interner *interner, uint32_t id)
{
    return interner_get(interner, id).data;
}

// One more than the highest id.
static inline uint32_t interner_limit(const struct interner *interner)
{
    return (uint32_t)interner->entries.count + 1;
}
