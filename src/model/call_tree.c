#include "model/call_tree.h"

struct ranked {
    double total;
    uint32_t stack;
};

static int compare_lightest_first(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->total != b->total ? COMPARE(a->total, b->total) : COMPARE(b->stack, a->stack);
}

struct call_tree call_tree_build(const struct profile *profile)
{
    const struct stack_table *stacks = &profile->stacks;
    struct call_node *nodes = xcalloc(stack_table_limit(stacks), sizeof *nodes);
    array_each (row, &profile->rows) {
        struct call_weights *weights = &nodes[row->stack].weights;
        weights->total = weights->self += row->weight;
        weights->total_count = weights->self_count += row->count;
    }

    AUTO_ARRAY ARRAY(struct ranked) ranking = {0};
    for (uint32_t stack = stack_table_limit(stacks) - 1; stack; stack--) { // callees before their callers
        struct call_weights own = nodes[stack].weights,
                            *caller = &nodes[stack_table_node(stacks, stack).caller].weights;
        caller->total += own.total;
        caller->total_count += own.total_count;
        if (own.total_count || own.total > 0)
            *array_push(&ranking) = (struct ranked){own.total, stack};
    }
    array_sort(&ranking, compare_lightest_first);
    array_each (ranked, &ranking) {
        struct call_node *caller = &nodes[stack_table_node(stacks, ranked->stack).caller];
        nodes[ranked->stack].next_sibling = caller->first_child;
        caller->first_child = ranked->stack;
    }
    return (struct call_tree){profile, nodes};
}

void call_tree_deinit(struct call_tree *tree)
{
    free(tree->nodes);
}

bool call_walk_next(struct call_walk *walk)
{
    const struct call_node *node = &walk->tree->nodes[walk->stack];
    if (!walk->leaving && node->first_child) {
        walk->stack = node->first_child;
        walk->depth++;
    } else if (!walk->leaving) {
        walk->leaving = true;
    } else if (node->next_sibling) {
        walk->stack = node->next_sibling;
        walk->leaving = false;
    } else if (walk->stack) {
        walk->stack = stack_table_node(&walk->tree->profile->stacks, walk->stack).caller;
        walk->depth--;
    }
    return walk->stack != 0;
}

struct call_weights *call_tree_by_method(const struct call_tree *tree)
{
    uint32_t limit = method_table_limit(&tree->profile->methods);
    struct call_weights *methods = xcalloc(limit, sizeof *methods);
    AUTO_FREE uint32_t *times_on_stack = xcalloc(limit, sizeof *times_on_stack);
    for (struct call_walk walk = {tree}; call_walk_next(&walk);) {
        uint32_t method = stack_table_node(&tree->profile->stacks, walk.stack).frame;
        const struct call_weights *node = &tree->nodes[walk.stack].weights;
        if (walk.leaving) {
            times_on_stack[method]--;
            continue;
        }
        methods[method].self += node->self;
        methods[method].self_count += node->self_count;
        if (!times_on_stack[method]++) {
            methods[method].total += node->total;
            methods[method].total_count += node->total_count;
        }
    }
    return methods;
}
