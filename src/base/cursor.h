// Reads little-endian values from untrusted bytes.
//
// Failure is sticky: past the end every read gives zero or NULL. Read a whole record, then test `overrun` once, before
// using any value.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are copied without swapping");

struct cursor {
    const uint8_t *at, *end;
    bool overrun;
};

// Borrowed UTF-16 text, at any alignment, without its terminator.
struct utf16 {
    const uint8_t *bytes;
    size_t units;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    const uint8_t *start = data ? data : (const void *)"";
    return (struct cursor){start, start + size, false};
}

static inline size_t cursor_left(const struct cursor *c)
{
    return (size_t)(c->end - c->at);
}

static inline void cursor_fail(struct cursor *c)
{
    c->at = c->end;
    c->overrun = true;
}

// Borrows the next `count` bytes, or returns NULL.
static inline const uint8_t *cursor_take(struct cursor *c, size_t count)
{
    if (__builtin_expect(count > cursor_left(c), 0)) {
        cursor_fail(c);
        return NULL;
    }
    c->at += count;
    return c->at - count;
}

static inline void cursor_skip(struct cursor *c, size_t count)
{
    (void)cursor_take(c, count);
}

// A cursor over the next `count` bytes. If they are not all there, both cursors fail.
static inline struct cursor cursor_split(struct cursor *c, size_t count)
{
    const uint8_t *start = cursor_take(c, count);
    return start ? cursor_over(start, count) : (struct cursor){c->end, c->end, true};
}

#define CURSOR_READER(name, type)                            \
    static inline type cursor_##name(struct cursor *c)       \
    {                                                        \
        type value = 0;                                      \
        const uint8_t *bytes = cursor_take(c, sizeof value); \
        if (bytes)                                           \
            memcpy(&value, bytes, sizeof value);             \
        return value;                                        \
    }
CURSOR_READER(u8, uint8_t)
CURSOR_READER(u16, uint16_t)
CURSOR_READER(u32, uint32_t)
CURSOR_READER(u64, uint64_t)
CURSOR_READER(f32, float)
CURSOR_READER(f64, double)
#undef CURSOR_READER

// `size` is 4 or 8.
static inline uint64_t cursor_pointer(struct cursor *c, unsigned size)
{
    return size == 4 ? cursor_u32(c) : cursor_u64(c);
}

// Seven bits to a byte, low group first.
static inline uint64_t cursor_varint(struct cursor *c)
{
    if (c->at >= c->end) {
        cursor_fail(c);
        return 0;
    }
    if (*c->at < 0x80)
        return *c->at++;
    if (cursor_left(c) >= 3) { // thread ids and time steps, which every event has, take two or three bytes
        const uint8_t *at = c->at;
        uint64_t low = (at[0] & 0x7fU) | (at[1] & 0x7fU) << 7;
        if (at[1] < 0x80) {
            c->at += 2;
            return low;
        }
        if (at[2] < 0x80) {
            c->at += 3;
            return low | (uint64_t)at[2] << 14;
        }
    }
    uint64_t value = 0;
    for (unsigned shift = 0; c->at < c->end && shift < 64; shift += 7) {
        uint8_t byte = *c->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(c);
    return 0;
}

// Text that ends in a zero unit.
static inline struct utf16 cursor_utf16z(struct cursor *c)
{
    const uint8_t *start = c->at;
    size_t units = 0, limit = cursor_left(c) / 2;
    for (uint64_t four; units + 4 <= limit; units += 4) { // until one of four units is zero
        memcpy(&four, start + 2 * units, sizeof four);
        if ((four - 0x0001000100010001U) & ~four & 0x8000800080008000U)
            break;
    }
    for (; units < limit; units++) {
        if (!(start[2 * units] | start[2 * units + 1])) {
            c->at += 2 * units + 2;
            return (struct utf16){start, units};
        }
    }
    cursor_fail(c);
    return (struct utf16){start, 0};
}
