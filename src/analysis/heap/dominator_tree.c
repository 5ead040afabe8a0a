// The dominator tree as a profile whose frames are types and whose weights are bytes, so that it can be a flame graph.
#include "analysis/heap/heap_view.h"
#include "model/call_tree.h"

enum { ROWS_PER_BRANCH = 2 }; // --top counts branches, which have about this many rows

static void fill_profile(const struct heap_paths *paths, struct profile *profile)
{
    SCOPED(buffer) struct buffer name = {0};
    AUTO_FREE uint32_t *stacks = xcalloc(paths->facts.count, sizeof *stacks); // by path
    profile->name = "heap";
    profile->unit = UNIT_BYTES;
    for (uint32_t path = 1; path < paths->facts.count; path++, name.size = 0) {
        heap_paths_put_step(paths, path, SPELL_FULL, &name);
        uint32_t frame = method_table_add(&profile->methods, MARKER_METHOD(buffer_text(&name)));
        stacks[path] = stack_table_push(&profile->stacks, stacks[stack_table_node(&paths->steps, path).caller], frame);
        const struct path_facts *facts = &paths->facts.items[path];
        if (facts->bytes > 0)
            profile_add(profile, &(struct sample){stacks[path], .weight = round(facts->bytes),
                                                  .count = (uint64_t)value_whole(facts->count).integer});
    }
}

static int compare_heaviest_first(const void *left, const void *right)
{
    return COMPARE(*(const double *)right, *(const double *)left);
}

// What a node must retain to be among the heaviest. None outweighs its parent, so those are a tree.
static double least_shown(const struct call_tree *tree, size_t limit)
{
    size_t count = stack_table_limit(&tree->profile->stacks);
    if (limit >= count / ROWS_PER_BRANCH)
        return 0;
    AUTO_FREE double *totals = xcalloc(count, sizeof *totals);
    for (size_t stack = 0; stack < count; stack++)
        totals[stack] = tree->nodes[stack].weights.total;
    qsort(totals, count, sizeof *totals, compare_heaviest_first);
    return totals[limit * ROWS_PER_BRANCH];
}

static void add_table(const struct profile *profile, size_t limit, struct report *report)
{
    static const struct column columns[] = {
        {"retained_bytes", "Retained", UNIT_BYTES, ROLE_ADDITIVE},
        {"percent", "", UNIT_PERCENT, ROLE_RATIO},
        {"bytes", "Own", UNIT_BYTES, ROLE_ADDITIVE},
        {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
        {"short_name", "Type", UNIT_TEXT, ROLE_DETAIL},
        {"name", NULL, UNIT_TEXT, ROLE_KEY},
        {"depth", NULL, UNIT_ID, ROLE_DETAIL},
    };
    struct table *table = report_add_table(report, "tree", "Dominator tree", columns, COUNT_OF(columns));
    table->is_tree = true;
    SCOPED(call_tree) struct call_tree tree = call_tree_build(profile);
    SCOPED(buffer) struct buffer brief = {0};
    double least = least_shown(&tree, limit);
    for (struct call_walk walk = {&tree}; call_walk_next(&walk); brief.size = 0) {
        const struct call_weights *weights = &tree.nodes[walk.stack].weights;
        table->rows_dropped += !walk.leaving && weights->total < least;
        if (walk.leaving || weights->total < least)
            continue;
        const char *name =
            method_table_get(&profile->methods, stack_table_node(&profile->stacks, walk.stack).frame).name;
        heap_put_type_name(&brief, name, walk.depth > 1 ? SPELL_SHORT : SPELL_FULL);
        TABLE_ADD(table, value_whole(weights->total), value_percent(weights->total, profile->total),
                  value_whole(weights->self), walk.depth > 1 ? value_whole((double)weights->self_count) : value_none(),
                  value_text(buffer_text(&brief)), value_text(name), value_integer(walk.depth - 1));
    }
}

// By node, the root of its shortest path. A cache that a running method works on has two roots, and its static field is
// the one that the user can act on.
static uint32_t *find_first_holders(const struct heap_graph *graph)
{
    SCOPED(heap_tree) struct heap_tree tree = heap_shortest_paths(graph, NULL);
    for (uint32_t i = 0; i < tree.count; i++) {
        uint32_t node = tree.order[i], parent = tree.parents[node];
        tree.parents[node] = parent ? tree.parents[parent] : node;
    }
    return STEAL(tree.parents);
}

void heap_add_dominator_tree(struct heap_view *view, struct report *report)
{
    SCOPED(heap_paths) struct heap_paths paths = heap_paths_for(view->graph);
    const struct heap_tree *dominators = heap_view_dominators(view);
    AUTO_FREE uint32_t *first_holders = find_first_holders(view->graph);
    paths.first_holders = first_holders;
    heap_paths_trace(&paths, dominators);
    fill_profile(&paths, &view->profile);
    add_table(&view->profile, view->options->row_limit, report);
}
