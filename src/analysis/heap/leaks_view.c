// The view `leaks`: the places where memory piles up, and what holds them.
//
// A pile is a path on which a few objects hold many. It weighs all that hangs from it, but for piles further down. An
// object that is large by itself is a pile too.
#include "analysis/heap/heap_view.h"
#include "base/units.h"

enum { MANY = 10, OVERVIEW_PILES = 3 };

#define LEAST_SHARE 0.001 // of the heap
#define LEAST_BYTES (32.0 * KIB)
#define LEAST_SHARE_ALONE 0.05

struct branch {
    double bytes; // of the path and all below it, but for the piles among those
    uint32_t heaviest_child;
};

static bool is_pile(const struct heap_view *view, uint32_t path, double bytes)
{
    const struct path_facts *facts = view->paths.facts.items;
    if (facts[stack_table_node(&view->paths.steps, path).caller].count >= MANY || bytes < LEAST_BYTES)
        return false;
    return facts[path].count >= MANY ? bytes >= LEAST_SHARE * view->bytes
                                     : facts[path].bytes >= MAX_OF(LEAST_SHARE_ALONE * view->bytes, LEAST_BYTES);
}

// What piles up is often a wrapper: a delegate, a timer, a key. This follows the bulk of the bytes down, and returns
// the path to the last class of the user's on the way, or else to the pile itself.
static uint32_t find_culprit(const struct heap_paths *paths, const struct branch *branches, uint32_t pile)
{
    uint32_t culprit = pile;
    double least_count = MIN_OF(paths->facts.items[pile].count, MANY);
    for (uint32_t path = pile; (path = branches[path].heaviest_child);) {
        if (paths->facts.items[path].count < least_count)
            break;
        bool is_users = paths->traits[heap_paths_type(paths, path)] & TRAIT_USERS;
        bool has_users = paths->traits[heap_paths_type(paths, culprit)] & TRAIT_USERS;
        if (is_users && (!has_users || branches[path].bytes > branches[culprit].bytes / 2))
            culprit = path;
    }
    return culprit;
}

static void add_pile(const struct heap_view *view, const struct branch *branches, uint32_t pile, struct table *table)
{
    const struct heap_paths *paths = &view->paths;
    uint32_t culprit = find_culprit(paths, branches, pile);
    SCOPED(path_words) struct path_words words = {0};
    heap_paths_describe(paths, culprit, &words);
    TABLE_ADD(table, value_whole(branches[pile].bytes), value_percent(branches[pile].bytes, view->bytes),
              value_whole(paths->facts.items[culprit].count),
              value_text(view->graph->type_table.items[heap_paths_type(paths, culprit)].name), PATH_VALUES(&words));
}

// A path's id is higher than its prefix's, so this goes from the leaves up.
static void find_piles(const struct heap_view *view, struct table *table)
{
    const struct heap_paths *paths = &view->paths;
    AUTO_FREE struct branch *branches = xcalloc(paths->facts.count, sizeof *branches);
    for (uint32_t path = (uint32_t)paths->facts.count - 1; path; path--) {
        struct branch *branch = &branches[path], *above = &branches[stack_table_node(&paths->steps, path).caller];
        branch->bytes += paths->facts.items[path].bytes;
        if (is_pile(view, path, branch->bytes)) {
            add_pile(view, branches, path, table);
            continue;
        }
        above->bytes += branch->bytes;
        if (!above->heaviest_child || branch->bytes > branches[above->heaviest_child].bytes)
            above->heaviest_child = path;
    }
}

struct report *heap_leaks_report(struct heap_view *view, bool is_section)
{
    static const struct column columns[] = {
        {"bytes", "Holds", UNIT_BYTES, ROLE_ADDITIVE},
        {"percent", "", UNIT_PERCENT, ROLE_RATIO},
        {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
        {"type", NULL, UNIT_TEXT, ROLE_KEY},
        PATH_COLUMNS(NULL, "Path"),
    };
    heap_view_paths(view);
    struct report *report = heap_view_report(view, "leaks", is_section ? NULL : "Leaks", !is_section);
    struct table *table = report_add_table(report, "paths", "Where memory piles up", columns, COUNT_OF(columns));
    find_piles(view, table);
    table_sort(table, 0);
    if (is_section && view->options->row_limit < SIZE_MAX)
        table_limit(table, OVERVIEW_PILES);
    report->advice = table->row_count ? "One snapshot cannot tell a cache from a leak. Take another later, and run "
                                        "`clrlens diff BEFORE AFTER` to see what grows."
                                      : "Nothing piles up on this heap.";
    return report;
}

static struct report *finish(void *state)
{
    return heap_leaks_report(state, false);
}

const struct view heap_leaks_view = {
    "leaks",
    "where a heap's memory piles up, and what holds it",
    .finish = finish,
    .destroy = heap_view_destroy,
    .reads = INPUT_HEAP,
    .start_on_heap = heap_view_create,
};
