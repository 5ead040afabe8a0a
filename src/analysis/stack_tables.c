#include "analysis/stack_tables.h"

#include "analysis/naming.h"
#include "analysis/over_time.h"
#include "base/sparkline.h"
#include "base/units.h"
#include "model/csharp_name.h"

// The hot path goes on while one callee has this much of its caller's weight.
#define HOT_SHARE 0.5

// A method's names, by its id. The short one has parameters where it would otherwise stand for two methods.
struct method_names {
    struct interner text;
    uint32_t *full, *brief;
};

static void method_names_deinit(struct method_names *names)
{
    interner_deinit(&names->text);
    free(names->full);
    free(names->brief);
}

static struct method_names method_names_build(const struct profile *profile)
{
    uint32_t limit = method_table_limit(&profile->methods);
    struct method_names names = {.full = xcalloc(limit, sizeof(uint32_t)), .brief = xcalloc(limit, sizeof(uint32_t))};
    SCOPED(map) struct map uses = {0};
    SCOPED(buffer) struct buffer name = {0};
    for (uint32_t id = 1; id < limit; id++, name.size = 0) {
        profile_put_name(profile, id, false, &name);
        names.full[id] = interner_add(&names.text, name.data, name.size);
        ++*map_at(&uses, names.full[id]);
    }
    for (uint32_t id = 1; id < limit; id++, name.size = 0) {
        profile_put_name(profile, id, true, &name);
        if (profile->has_csharp_names && map_get(&uses, names.full[id]) > 1)
            csharp_put_parameters(method_table_get(&profile->methods, id), &name);
        names.brief[id] = interner_add(&names.text, name.data, name.size);
    }
    return names;
}

enum { WEIGHT_COLUMNS = 10 };

// The columns that both tables begin with. A tree leads with the total, and a flat list with a method's own weight.
static void describe_weights(const struct profile *profile, bool is_tree, struct column *columns)
{
    const char *own = profile->is_sampled ? "samples" : NULL, *all = profile->is_sampled ? "total_samples" : NULL;
    const struct column self[] = {{"self_percent", "Self", UNIT_PERCENT, ROLE_RATIO, own},
                                  {"self", is_tree ? NULL : "", profile->unit, ROLE_ADDITIVE, own}};
    const struct column total[] = {{"total_percent", "Total", UNIT_PERCENT, ROLE_RATIO, all},
                                   {"total", "", profile->unit, ROLE_ADDITIVE, all}};
    const struct column rest[] = {{"samples", NULL, UNIT_COUNT, ROLE_ADDITIVE},
                                  {"total_samples", NULL, UNIT_COUNT, ROLE_ADDITIVE},
                                  {"short_name", "Method", UNIT_TEXT, ROLE_DETAIL},
                                  {"module", "Module", UNIT_TEXT, ROLE_KEY},
                                  {"name", NULL, UNIT_TEXT, ROLE_KEY},
                                  {"signature", NULL, UNIT_TEXT, ROLE_KEY}};
    memcpy(columns + (is_tree ? 2 : 0), self, sizeof self);
    memcpy(columns + (is_tree ? 0 : 2), total, sizeof total);
    memcpy(columns + 4, rest, sizeof rest);
}

static void fill_weights(const struct profile *profile, const struct method_names *names, uint32_t id,
                         const struct call_weights *weights, bool is_tree, struct value *row)
{
    struct method method = method_table_get(&profile->methods, id);
    struct value *self = row + (is_tree ? 2 : 0), *total = row + (is_tree ? 0 : 2), *rest = row + 4;
    self[0] = value_percent(weights->self, profile->total);
    self[1] = value_number(weights->self);
    total[0] = value_percent(weights->total, profile->total);
    total[1] = value_number(weights->total);
    *rest++ = value_integer((int64_t)weights->self_count);
    *rest++ = value_integer((int64_t)weights->total_count);
    *rest++ = value_text(interner_text(&names->text, names->brief[id]));
    *rest++ = value_text(method.module);
    *rest++ = value_text(interner_text(&names->text, names->full[id]));
    *rest = value_text(method_parameters(method));
}

struct ranked_method {
    const struct call_weights *weights;
    uint32_t id;
};

static int compare_methods(const void *left, const void *right)
{
    const struct ranked_method *a = left, *b = right;
    int order = COMPARE(b->weights->self, a->weights->self);
    order = order ? order : COMPARE(b->weights->total, a->weights->total);
    return order ? order : COMPARE(a->id, b->id);
}

// The ids of the methods that have any weight, heaviest first.
static void rank_methods(const struct profile *profile, const struct call_weights *weights, struct frame_list *out)
{
    AUTO_ARRAY ARRAY(struct ranked_method) ranking = {0};
    for (uint32_t id = 1; id < method_table_limit(&profile->methods); id++)
        if (weights[id].total_count || weights[id].total > 0)
            *array_push(&ranking) = (struct ranked_method){&weights[id], id};
    array_sort(&ranking, compare_methods);
    array_each (method, &ranking)
        *array_push(out) = method->id;
}

static struct table *add_flat_table(const struct profile *profile, const struct call_weights *weights,
                                    const struct column *columns, const char *name, const char *title,
                                    struct report *report)
{
    SCOPED(method_names) struct method_names names = method_names_build(profile);
    AUTO_ARRAY struct frame_list ranking = {0};
    rank_methods(profile, weights, &ranking);
    struct table *table = report_add_table(report, name, title, columns, WEIGHT_COLUMNS);
    array_each (id, &ranking) {
        struct value row[WEIGHT_COLUMNS];
        fill_weights(profile, &names, *id, &weights[*id], false, row);
        table_add_row(table, row);
    }
    return table;
}

void stack_tables_add_methods(const struct call_tree *tree, const char *title, struct report *report)
{
    AUTO_FREE struct call_weights *weights = call_tree_by_method(tree);
    struct column columns[WEIGHT_COLUMNS];
    describe_weights(tree->profile, false, columns);
    add_flat_table(tree->profile, weights, columns, "methods", title, report);
}

void stack_tables_title_groups(struct report *report, const char *title)
{
    struct table *table = report_find_table(report, "methods");
    table->columns[table_find_column(table, "short_name")].title = title;
    table->columns[table_find_column(table, "module")].title = NULL;
}

// Each stack counts once for a neighbour, however often the two meet in it.
static struct call_weights *weigh_neighbours(const struct call_tree *tree, const bool *matches, bool are_callers)
{
    const struct stack_table *stacks = &tree->profile->stacks;
    uint32_t limit = method_table_limit(&tree->profile->methods);
    struct call_weights *weights = xcalloc(limit, sizeof *weights);
    AUTO_FREE uint32_t *meetings = xcalloc(limit, sizeof *meetings);
    for (struct call_walk walk = {tree}; call_walk_next(&walk);) {
        struct stack_node node = stack_table_node(stacks, walk.stack);
        uint32_t caller = node.caller ? stack_table_node(stacks, node.caller).frame : 0;
        uint32_t neighbour = are_callers ? caller : node.frame;
        if (!caller || matches[neighbour] || !matches[are_callers ? node.frame : caller])
            continue;
        if (walk.leaving) {
            meetings[neighbour]--;
            continue;
        }
        const struct call_weights *passing = &tree->nodes[walk.stack].weights;
        weights[neighbour].self += passing->self;
        weights[neighbour].self_count += passing->self_count;
        if (!meetings[neighbour]++) {
            weights[neighbour].total += passing->total;
            weights[neighbour].total_count += passing->total_count;
        }
    }
    return weights;
}

void stack_tables_add_neighbours(const struct call_tree *tree, const bool *matches, bool are_callers,
                                 const char *pattern, struct report *report)
{
    AUTO_FREE struct call_weights *weights = weigh_neighbours(tree, matches, are_callers);
    struct column columns[WEIGHT_COLUMNS];
    describe_weights(tree->profile, false, columns);
    columns[0].title = columns[1].title = NULL; // self
    const char *title = arena_printf(&report->arena, "%s of %s", are_callers ? "Callers" : "Callees", pattern);
    struct table *table =
        add_flat_table(tree->profile, weights, columns, are_callers ? "callers" : "callees", title, report);
    table_sort(table, (size_t)table_find_column(table, "total"));
}

// Text has room for a few windows as figures. It always has them as a sparkline.
static void describe_windows(const struct profile *profile, size_t windows, struct arena *arena, struct column *columns)
{
    enum { MOST_IN_TEXT = 8 };
    columns[0] = (struct column){"trend", "Self over time", UNIT_TEXT};
    for (size_t window = 0; window < windows; window++) {
        struct formatted start = format_duration(profile->origin_ns + (int64_t)window * profile->bucket_ns);
        columns[1 + window] = (struct column){arena_printf(arena, "self_%zu", window + 1),
                                              windows > MOST_IN_TEXT ? NULL : arena_printf(arena, "at %s", start.text),
                                              profile->unit, ROLE_ADDITIVE};
        columns[1 + windows + window] =
            (struct column){arena_printf(arena, "total_%zu", window + 1), NULL, profile->unit, ROLE_ADDITIVE};
    }
}

void stack_tables_add_windows(const struct call_tree *tree, size_t windows, struct report *report)
{
    const struct profile *profile = tree->profile;
    size_t added = 1 + 2 * windows;
    AUTO_FREE struct call_weights *weights = call_tree_by_method(tree);
    AUTO_FREE double *self = over_time_by_method(profile, windows, false);
    AUTO_FREE double *total = over_time_by_method(profile, windows, true);
    AUTO_ARRAY struct frame_list ranking = {0};
    rank_methods(profile, weights, &ranking);

    AUTO_FREE struct column *columns = xcalloc(added, sizeof *columns);
    AUTO_ARRAY ARRAY(struct value) cells = {0};
    describe_windows(profile, windows, &report->arena, columns);
    array_each (id, &ranking) {
        SCOPED(buffer) struct buffer trend = {0};
        sparkline_put(&trend, self + *id * windows, windows);
        *array_push(&cells) = value_text(arena_strdup(&report->arena, buffer_text(&trend)));
        for (size_t i = 0; i < windows; i++)
            *array_push(&cells) = value_number(self[*id * windows + i]);
        for (size_t i = 0; i < windows; i++)
            *array_push(&cells) = value_number(total[*id * windows + i]);
    }
    struct table *table = report_find_table(report, "methods");
    table_insert_columns(table, (size_t)table_find_column(table, "short_name"), columns, added, cells.items);
}

struct branch {
    double weight;
    uint32_t stack;
};

static int compare_heaviest_first(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->stack, b->stack);
}

// Marks the `limit` heaviest branches. A branch starts at a callee that is not its caller's heaviest, and follows the
// heaviest callees while they matter beside the lightest branch shown.
static bool *choose_nodes(const struct call_tree *tree, size_t limit)
{
    const struct stack_table *stacks = &tree->profile->stacks;
    AUTO_ARRAY ARRAY(struct branch) branches = {0};
    for (struct call_walk walk = {tree}; call_walk_next(&walk);)
        if (!walk.leaving &&
            (walk.depth == 1 || tree->nodes[stack_table_node(stacks, walk.stack).caller].first_child != walk.stack))
            *array_push(&branches) = (struct branch){tree->nodes[walk.stack].weights.total, walk.stack};
    array_sort(&branches, compare_heaviest_first);

    bool *chosen = xcalloc(stack_table_limit(stacks), sizeof *chosen);
    double lightest = branches.count > limit ? branches.items[limit - 1].weight : 0;
    for (size_t i = 0; i < MIN_OF(branches.count, limit); i++)
        for (uint32_t stack = branches.items[i].stack; stack && tree->nodes[stack].weights.total >= lightest;) {
            chosen[stack] = true;
            stack = tree->nodes[stack].first_child;
        }
    return chosen;
}

void stack_tables_add_tree(const struct call_tree *tree, size_t branch_limit, struct report *report)
{
    const struct profile *profile = tree->profile;
    SCOPED(method_names) struct method_names names = method_names_build(profile);
    AUTO_FREE bool *chosen = choose_nodes(tree, branch_limit);
    struct column columns[WEIGHT_COLUMNS + 2] = {[WEIGHT_COLUMNS] = {"depth", NULL, UNIT_ID}, {"hot", NULL, UNIT_TEXT}};
    describe_weights(profile, true, columns);
    struct table *table = report_add_table(report, "tree", "Call tree (* is the hot path)", columns, COUNT_OF(columns));
    table->is_tree = true;

    uint32_t next_hot = tree->nodes[0].first_child;
    for (struct call_walk walk = {tree}; call_walk_next(&walk);) {
        const struct call_node *node = &tree->nodes[walk.stack];
        bool is_hot = walk.stack == next_hot;
        if (is_hot && tree->nodes[node->first_child].weights.total >= HOT_SHARE * node->weights.total)
            next_hot = node->first_child;
        table->rows_dropped += !walk.leaving && !chosen[walk.stack];
        if (walk.leaving || !chosen[walk.stack])
            continue;
        struct value row[COUNT_OF(columns)] = {[WEIGHT_COLUMNS] = value_integer(walk.depth - 1), value_bool(is_hot)};
        fill_weights(profile, &names, stack_table_node(&profile->stacks, walk.stack).frame, &node->weights, true, row);
        table_add_row(table, row);
    }
}
