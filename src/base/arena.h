// Memory for things that die together. A zeroed arena is empty and ready. Nothing in it moves.
#pragma once
#include "base/memory.h"

struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
};

void arena_deinit(struct arena *arena);

// Zeroed, and aligned for any scalar of up to 8 bytes.
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

// The copy has a zero byte behind it, so copied text is a string.
void *arena_copy(struct arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text) __attribute__((returns_nonnull));
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF(2, 3) __attribute__((returns_nonnull));
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF(2, 0)
    __attribute__((returns_nonnull));
