// Steps through the heap's objects by the runtime's own layout, without the helper: that is what makes it fast.
//
// An object begins with its method table, and an array's or a string's length follows. A method table begins with its
// flags and its base size, and in front of it lies its GCDesc, which tells where an object's references are.
#pragma once
#include "inspect/internal.h"

enum { OBJECT_MINIMUM = 24 };

// What is known of all objects of one method table.
struct shape {
    uint64_t method_table;
    uint32_t base_size, component_size;
    const struct clr_type *type; // NULL only while a process is paused

    int64_t series_count;   // negative for an array of structs; 0 without references
    const uint64_t *series; // the GCDesc's words, from the method table downwards and behind the count

    uint32_t graph_type; // 0 until the graph has an object of it
    uint64_t allocator;  // of a collectible type: the object that keeps it loaded

    uint64_t count, by_generation[HEAP_NO_GENERATION];
};

// NULL if that is no method table.
struct shape *shape_at(struct clr *clr, uint64_t method_table);

static inline uint64_t shape_size(const struct shape *shape, uint32_t length)
{
    return MAX_OF(shape->base_size + (uint64_t)length * shape->component_size, OBJECT_MINIMUM);
}

// Reads words that mostly lie in the same segment as the last. `{clr}` is ready.
struct reader {
    struct clr *clr;
    const uint8_t *window;
    uint64_t start, size; // of the addresses at which it has a whole word
};

uint64_t reader_move(struct reader *reader, uint64_t address);

// 0 if it cannot be read.
static inline uint64_t reader_word(struct reader *reader, uint64_t address)
{
    uint64_t word;
    if (__builtin_expect(address - reader->start >= reader->size, 0))
        return reader_move(reader, address);
    memcpy(&word, reader->window + (address - reader->start), sizeof word);
    return word;
}

// `{clr}` is ready for walker_enter.
struct walker {
    struct clr *clr;
    uint64_t next, end;
    uint64_t skipped_bytes;

    // The object that it is at.
    uint64_t address, size;
    uint32_t length;
    struct shape *shape;
    uint64_t plain_table; // its method table, if all objects of that are of one size; else 0

    const uint8_t *window;
    uint64_t window_start, window_end;
    uint8_t seam[16]; // the window, where an object begins in one part of a dump and goes on in the next
    struct shape *recent[256];
};

// For what walker_next cannot do at once. Each returns whether the walk of this stretch can go on.
bool walker_move_window(struct walker *walker);
bool walker_recover(struct walker *walker);

static inline bool walker_next(struct walker *walker)
{
    while (walker->next < walker->end) {
        uint64_t address = walker->next, head[2];
        if (__builtin_expect(address + sizeof head > walker->window_end, 0) && !walker_move_window(walker))
            return false;
        if (!walker->window)
            return false;
        const uint8_t *bytes = walker->window + (address - walker->window_start);
        __builtin_prefetch(bytes + 1024);
        memcpy(head, bytes, sizeof head);
        uint64_t method_table = head[0] & ~(uint64_t)7; // a collection marks objects in the low bits
        if (method_table == walker->plain_table && method_table && walker->size <= walker->end - address) {
            // Another of the same size. The processor guesses this branch, and so need not wait for the load.
            walker->address = address;
            walker->next = address + walker->size;
            return true;
        }
        struct shape **recent = &walker->recent[method_table / 8 % COUNT_OF(walker->recent)], *shape = *recent;
        if (__builtin_expect(!shape || shape->method_table != method_table, 0))
            shape = *recent = shape_at(walker->clr, method_table);
        uint32_t length = shape && shape->component_size ? (uint32_t)head[1] : 0;
        uint64_t size = shape ? shape_size(shape, length) : 0;
        if (__builtin_expect(shape && size <= walker->end - address, 1)) {
            walker->address = address;
            walker->size = size;
            walker->length = length;
            walker->shape = shape;
            walker->plain_table = shape->component_size || size % 8 ? 0 : method_table;
            walker->next = address + ((size + 7) & ~(uint64_t)7);
            return true;
        }
        if (!walker_recover(walker))
            return false;
    }
    return false;
}

// Goes on with another stretch, at a higher address.
static inline void walker_enter(struct walker *walker, const struct stretch_of_heap *stretch)
{
    walker->next = stretch->start;
    walker->end = stretch->end;
}

// Adds the notice about what it had to skip.
void walker_deinit(struct walker *walker);

// Calls `visit` with the offset of each reference in an object of `size` bytes, until it returns false.
static inline __attribute__((always_inline)) void shape_each_reference(const struct shape *shape, uint64_t size,
                                                                       bool (*visit)(void *context, uint64_t offset),
                                                                       void *context)
{
    uint64_t limit = size - 8; // the last word is the next object's header
    for (int64_t i = shape->series_count; i-- > 0;) {
        uint64_t offset = shape->series[2 * i], end = offset + shape->series[2 * i + 1] + size;
        for (end = MIN_OF(end, limit); offset < end; offset += 8)
            if (!visit(context, offset))
                return;
    }
    for (uint64_t offset = shape->series_count < 0 ? shape->series[0] : limit, before = 0;
         before < offset && offset < limit;) {
        before = offset;
        for (int64_t i = 1; i <= -shape->series_count; offset += shape->series[i++] >> 32)
            for (uint32_t count = (uint32_t)shape->series[i]; count && offset < limit; count--, offset += 8)
                if (!visit(context, offset))
                    return;
    }
}
