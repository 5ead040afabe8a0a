// A named profile as tables.
#pragma once
#include "model/call_tree.h"

// `methods`: a row for each, by its own weight.
void stack_tables_add_methods(const struct call_tree *tree, const char *title, struct report *report);

// Heads the names in `methods` with `title`, when its rows are groups.
void stack_tables_title_groups(struct report *report, const char *title);

// `tree`: the call tree, heaviest callee first, with the hot path marked. With a `branch_limit`, it keeps the stacks
// that lead to that many of the heaviest ends.
void stack_tables_add_tree(const struct call_tree *tree, size_t branch_limit, struct report *report);

// `callers` or `callees`: the methods next to those in `matches`, a flag for each, with the weight that passes between
// them.
void stack_tables_add_neighbours(const struct call_tree *tree, const bool *matches, bool are_callers,
                                 const char *pattern, struct report *report);

// Gives `methods` two columns for each window of time: `self_1`, `self_2`, ... and `total_1`, `total_2`, ...
void stack_tables_add_windows(const struct call_tree *tree, size_t windows, struct report *report);
