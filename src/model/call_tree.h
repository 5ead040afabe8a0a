// A profile's stacks as a tree with weights, and its methods with theirs. Both are indexed by the profile's ids.
#pragma once
#include "model/profile.h"

struct call_weights {
    double self, total;
    uint64_t self_count, total_count;
};

struct call_node {
    struct call_weights weights;
    uint32_t first_child, next_sibling; // heaviest first; 0 for none. A stack without samples is nobody's child
};

struct call_tree {
    const struct profile *profile;
    struct call_node *nodes; // node 0, the empty stack, is the root
};

struct call_tree call_tree_build(const struct profile *profile);
void call_tree_deinit(struct call_tree *tree);

// Visits every node but the root, depth first, once on the way down and once on the way up. Start with `{tree}`.
struct call_walk {
    const struct call_tree *tree;
    uint32_t stack;
    uint32_t depth; // 1 for the root's children
    bool leaving;
};
bool call_walk_next(struct call_walk *walk);

// Weights by method id, which the caller frees. A method that is on a stack several times counts once.
struct call_weights *call_tree_by_method(const struct call_tree *tree);
