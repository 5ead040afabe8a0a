#include "capture/landmarks.h"

#include "decode/code_events.h"
#include "decode/waits.h"

enum { GRAIN_BITS = 4, WORD_BITS = 6 };

enum meaning { MEANS_WORK, MEANS_WAIT, MEANS_STUB, MEANS_SAFE_POINT };

struct landmark {
    uint64_t start, end;
    enum meaning meaning;
};

void landmarks_deinit(struct landmarks *landmarks)
{
    array_deinit(&landmarks->all);
    map_deinit(&landmarks->named);
    buffer_deinit(&landmarks->scratch);
}

// The index of the first that starts above `address`.
static size_t find_above(const struct landmarks *landmarks, uint64_t address)
{
    return array_first_where(&landmarks->all, it->start > address);
}

static uint64_t bit_of(uint64_t grain)
{
    return UINT64_C(1) << (grain & ((1 << WORD_BITS) - 1));
}

static void mark_named(struct landmarks *landmarks, uint64_t start, uint32_t size)
{
    enum { LONGEST_METHOD = 1 << 20 };
    uint64_t last = (start + MIN_OF(size, LONGEST_METHOD)) >> GRAIN_BITS; // a return address may lie just behind it
    for (uint64_t grain = start >> GRAIN_BITS; grain <= last; grain++)
        *map_at(&landmarks->named, grain >> WORD_BITS) |= bit_of(grain);
}

static bool is_named(const struct landmarks *landmarks, uint64_t address)
{
    return map_get(&landmarks->named, address >> (GRAIN_BITS + WORD_BITS)) & bit_of(address >> GRAIN_BITS);
}

static enum meaning meaning_of(struct method method)
{
    if (method_is_safe_point(method))
        return MEANS_SAFE_POINT;
    if (method_is_wait(method))
        return MEANS_WAIT;
    return method_is_stub(method) ? MEANS_STUB : MEANS_WORK;
}

void landmarks_note(struct landmarks *landmarks, struct cursor payload)
{
    struct code_range code;
    if (!code_events_parse_method(payload, &landmarks->scratch, &code))
        return;
    mark_named(landmarks, code.start, code.size);
    size_t at = find_above(landmarks, code.start), after = landmarks->all.count - at;
    if (at && landmarks->all.items[at - 1].end > code.start) // its size was a guess, or its memory has been reused
        landmarks->all.items[at - 1].end = code.start;
    enum meaning meaning = meaning_of(code.method);
    if (meaning == MEANS_WORK)
        return;
    array_extend(&landmarks->all, landmarks->all.count + 1);
    memmove(landmarks->all.items + at + 1, landmarks->all.items + at, after * sizeof *landmarks->all.items);
    landmarks->all.items[at] = (struct landmark){code.start, code.start + code.size, meaning};
}

static enum meaning meaning_at(const struct landmarks *landmarks, const struct event_stack *stack, uint32_t index)
{
    size_t above = index < stack->depth ? find_above(landmarks, stack->frames[index]) : 0;
    return above && stack->frames[index] < landmarks->all.items[above - 1].end ? landmarks->all.items[above - 1].meaning
                                                                               : MEANS_WORK;
}

bool landmarks_is_wait(const struct landmarks *landmarks, struct event_stack *stack)
{
    if (stack->depth > 1 && !is_named(landmarks, stack->frames[0]) && is_named(landmarks, stack->frames[1]))
        *stack = (struct event_stack){stack->frames + 1, stack->depth - 1};
    while (meaning_at(landmarks, stack, 0) == MEANS_SAFE_POINT)
        *stack = (struct event_stack){stack->frames + 1, stack->depth - 1};
    return meaning_at(landmarks, stack, meaning_at(landmarks, stack, 0) == MEANS_STUB) == MEANS_WAIT;
}
