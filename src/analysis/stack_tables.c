#include "analysis/stack_tables.h"

#include "analysis/naming.h"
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
static void describe_weights(enum unit unit, bool is_tree, struct column *columns)
{
    const struct column self[] = {{"self_percent", "Self", UNIT_PERCENT, ROLE_RATIO},
                                  {"self", is_tree ? NULL : "", unit, ROLE_ADDITIVE}};
    const struct column total[] = {{"total_percent", "Total", UNIT_PERCENT, ROLE_RATIO},
                                   {"total", "", unit, ROLE_ADDITIVE}};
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

void stack_tables_add_methods(const struct call_tree *tree, const char *title, struct report *report)
{
    const struct profile *profile = tree->profile;
    SCOPED(method_names) struct method_names names = method_names_build(profile);
    AUTO_FREE struct call_weights *weights = call_tree_by_method(tree);
    struct column columns[WEIGHT_COLUMNS];
    describe_weights(profile->unit, false, columns);
    struct table *table = report_add_table(report, "methods", title, columns, COUNT_OF(columns));
    for (uint32_t id = 1; id < method_table_limit(&profile->methods); id++) {
        struct value row[WEIGHT_COLUMNS];
        fill_weights(profile, &names, id, &weights[id], false, row);
        if (weights[id].total_count || weights[id].total > 0)
            table_add_row(table, row);
    }
    table_sort(table, (size_t)table_find_column(table, "total"));
    table_sort(table, (size_t)table_find_column(table, "self"));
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
    describe_weights(profile->unit, true, columns);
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
