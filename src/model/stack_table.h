// Interns call stacks as a tree, so that a sample costs one integer however deep it is, and stacks share their roots.
//
// A stack is its leaf frame plus its caller's stack, which has a lower id. Id 0 is the empty stack. What a frame's
// number means is the owner's business. A zeroed table is empty and ready.
#pragma once
#include <stdint.h>

#include "base/array.h"

struct stack_node {
    uint32_t caller, frame;
};

struct stack_table {
    ARRAY(struct stack_node) nodes; // id - 1
    uint32_t *slots;                // ids by hash, 0 for free; a quarter of a `struct map`'s size
    size_t mask;
};

struct frame_list {
    uint32_t *items;
    size_t count, capacity;
};

void stack_table_deinit(struct stack_table *table);

// The stack in which `caller`'s leaf calls `frame`.
uint32_t stack_table_push(struct stack_table *table, uint32_t caller, uint32_t frame);

// `stack` must not be 0.
static inline struct stack_node stack_table_node(const struct stack_table *table, uint32_t stack)
{
    return table->nodes.items[stack - 1];
}

// One more than the highest id.
static inline uint32_t stack_table_limit(const struct stack_table *table)
{
    return (uint32_t)table->nodes.count + 1;
}

// Replaces the contents of `out` with the stack's frames, root first.
void stack_table_frames(const struct stack_table *table, uint32_t stack, struct frame_list *out);
