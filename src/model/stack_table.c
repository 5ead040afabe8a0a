#include "model/stack_table.h"

#include "base/map.h"

void stack_table_deinit(struct stack_table *table)
{
    array_deinit(&table->nodes);
    free(table->slots);
    *table = (struct stack_table){0};
}

static uint32_t *find_slot(const struct stack_table *table, struct stack_node wanted)
{
    for (size_t index = map_hash(map_pair(wanted.caller, wanted.frame));; index++) {
        uint32_t *slot = &table->slots[index & table->mask];
        if (!*slot)
            return slot;
        struct stack_node node = stack_table_node(table, *slot);
        if (node.caller == wanted.caller && node.frame == wanted.frame)
            return slot;
    }
}

static void grow(struct stack_table *table)
{
    free(table->slots);
    table->mask = table->mask ? 2 * table->mask + 1 : 255;
    table->slots = xcalloc(table->mask + 1, sizeof *table->slots);
    for (uint32_t stack = 1; stack < stack_table_limit(table); stack++)
        *find_slot(table, stack_table_node(table, stack)) = stack;
}

uint32_t stack_table_push(struct stack_table *table, uint32_t caller, uint32_t frame)
{
    if (2 * table->nodes.count >= table->mask)
        grow(table);
    struct stack_node node = {caller, frame};
    uint32_t *slot = find_slot(table, node);
    if (!*slot) {
        *array_push(&table->nodes) = node;
        *slot = (uint32_t)table->nodes.count;
    }
    return *slot;
}

void stack_table_frames(const struct stack_table *table, uint32_t stack, struct frame_list *out)
{
    size_t depth = 0;
    for (uint32_t at = stack; at; at = stack_table_node(table, at).caller)
        depth++;
    array_extend(out, depth);
    out->count = depth;
    for (; stack; stack = stack_table_node(table, stack).caller)
        out->items[--depth] = stack_table_node(table, stack).frame;
}
