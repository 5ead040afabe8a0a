// Bytes or text that grow at the end. A zeroed buffer is empty and ready.
#pragma once
#include <stdint.h>
#include <string.h>

#include "base/memory.h"

struct buffer {
    char *data;
    size_t size, capacity;
};

void buffer_deinit(struct buffer *buffer);
void buffer_grow(struct buffer *buffer, size_t extra);

// Makes room for `extra` bytes and returns where they go. The caller then adds what it wrote to `size`.
static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (__builtin_expect(extra >= buffer->capacity - buffer->size, 0))
        buffer_grow(buffer, extra);
    return buffer->data + buffer->size;
}

static inline void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(buffer_reserve(buffer, size), data, size);
    buffer->size += size;
}

static inline void buffer_puts(struct buffer *buffer, const char *text)
{
    buffer_put(buffer, text, strlen(text));
}

// Binary values are little-endian.
#define BUFFER_WRITER(name, type)                                           \
    static inline void buffer_put_##name(struct buffer *buffer, type value) \
    {                                                                       \
        buffer_put(buffer, &value, sizeof value);                           \
    }
BUFFER_WRITER(char, char)
BUFFER_WRITER(u8, uint8_t)
BUFFER_WRITER(u16, uint16_t)
BUFFER_WRITER(u32, uint32_t)
BUFFER_WRITER(u64, uint64_t)
BUFFER_WRITER(f64, double)
#undef BUFFER_WRITER

// Seven bits to a byte, low group first.
static inline void buffer_put_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *start = (uint8_t *)buffer_reserve(buffer, 10), *at = start;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    buffer->size += (size_t)(at - start);
}

void buffer_fill(struct buffer *buffer, char byte, size_t count);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);

// `value` / 10^`decimals` in decimal, without trailing zeros. Far faster than printf.
void buffer_put_decimal(struct buffer *buffer, int64_t value, unsigned decimals);

// Removes the first `count` bytes.
void buffer_consume(struct buffer *buffer, size_t count);

// The contents as a string, valid until the buffer changes.
const char *buffer_text(struct buffer *buffer);

// The contents as a string that the caller frees. Leaves the buffer empty.
char *buffer_detach(struct buffer *buffer);
