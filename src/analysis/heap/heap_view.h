// What all views of a heap share: the trees over its graph, each made when it is first needed, and the report's start.
#pragma once
#include <math.h>

#include "analysis/heap/paths.h"
#include "analysis/view.h"
#include "model/profile.h"

struct heap_view {
    const struct heap_graph *graph;
    const struct view_options *options;
    double objects, bytes; // the reachable ones; set with either tree

    struct heap_tree shortest, dominators;
    double *retained;
    struct heap_paths paths;
    struct profile profile; // of `heap --tree`

    // For a view whose report borrows more than that.
    void *own;
    void (*destroy_own)(void *own);
};

// A view's `start_on_heap` and `destroy`.
void *heap_view_create(struct heap_graph *graph, const struct view_options *options);
void heap_view_destroy(void *state);

const struct heap_tree *heap_view_dominators(struct heap_view *view);
const double *heap_view_retained(struct heap_view *view);

// Traced along the shortest paths.
struct heap_paths *heap_view_paths(struct heap_view *view);

// Starts a report with the heap's totals, after either tree has been made. Text shows them if `shows_totals`.
struct report *heap_view_report(const struct heap_view *view, const char *name, const char *title, bool shows_totals);

// A sum of counts or bytes, which has a fraction if the heap was sampled.
static inline struct value value_whole(double sum)
{
    return value_integer(llround(MIN_OF(sum, 9e18)));
}

// What each type comes to.
struct type_sums {
    double count, bytes, retained;
    double owned; // `bytes`, and for a class of the user's the framework's objects that only its own hold
    double by_generation[HEAP_NO_GENERATION + 1]; // bytes
};

// By type, over the reachable objects. The caller frees it.
struct type_sums *heap_view_sum_types(struct heap_view *view);

// The report of the view `leaks`, for the overview too.
struct report *heap_leaks_report(struct heap_view *view, bool is_section);

// Fills `view->profile` with the dominator tree, merged by path, and adds it to `report` as the table `tree`.
void heap_add_dominator_tree(struct heap_view *view, struct report *report);
