// The view `async`: the chains of async methods that wait for each other, with equal ones merged.
#include "analysis/heap/type_names.h"
#include "analysis/state/state_view.h"
#include "model/framework.h"

enum { OVERVIEW_CHAINS = 3, LONGEST_CHAIN = 200 };

static const struct column columns[] = {
    {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
    {"awaits", "Awaits", UNIT_TEXT, ROLE_KEY},
    {"await_number", NULL, UNIT_ID},
    {"frames", NULL},
    {"path", "Chain, outermost first", UNIT_TEXT, ROLE_KEY, .is_path = true},
};

struct merger {
    struct state_view *view;
    struct table *table;
    struct interner keys;  // a row's id is its index + 1
    ARRAY(bool) are_users; // by row
    struct map names;      // by a step's method table
};

static void merger_deinit(struct merger *merger)
{
    interner_deinit(&merger->keys);
    array_deinit(&merger->are_users);
    map_deinit(&merger->names);
}

static const char *short_name(struct state_view *view, const char *format, const char *type)
{
    SCOPED(buffer) struct buffer name = {0};
    heap_put_type_name(&name, type, SPELL_SHORT);
    return arena_printf(&view->arena, format, buffer_text(&name));
}

static const char *step_name(struct merger *merger, const struct async_step *step)
{
    uint64_t *name = map_at(&merger->names, step->method_table);
    if (!*name)
        *name = (uintptr_t)(*step->method.name ? state_method_name(merger->view, step->method)
                                               : short_name(merger->view, "[%s]", step->type));
    return (const char *)(uintptr_t)*name; // NOLINT(*-int-to-ptr)
}

// `way` is one line of awaits, from the innermost step to one that nothing awaits.
static void add_way(struct merger *merger, const struct async_step *const *way, size_t count)
{
    SCOPED(name_chain) struct name_chain chain = {0};
    SCOPED(buffer) struct buffer key = {0};
    bool is_users = false;
    for (size_t i = 0; i < MIN_OF(count, LONGEST_CHAIN); i++) {
        *array_push(&chain.names) = step_name(merger, way[i]);
        is_users |= method_is_users(way[i]->method);
    }
    if (count > LONGEST_CHAIN)
        *array_push(&chain.names) = "...";
    name_chain_spell(&chain);
    buffer_printf(&key, "%d %s %s", way[0]->state, way[0]->awaited, buffer_text(&chain.json));
    size_t row = interner_add(&merger->keys, key.data, key.size) - 1;
    if (row == merger->table->row_count) {
        const char *awaited = way[0]->state < 0  ? "[running]"
                              : *way[0]->awaited ? short_name(merger->view, "%s", way[0]->awaited)
                                                 : NULL;
        TABLE_ADD(merger->table, value_integer(0), value_text(awaited),
                  way[0]->state < 0 ? value_none() : value_integer(way[0]->state + 1L),
                  value_json(buffer_text(&chain.json)), value_text(buffer_text(&chain.path)));
        *array_push(&merger->are_users) = is_users;
    }
    merger->table->cells.items[row * COUNT_OF(columns)].integer++;
}

static void add_chain(struct merger *merger, const struct async_chain *chain)
{
    AUTO_ARRAY ARRAY(const struct async_step *) way = {0};
    for (size_t i = 0; i < chain->count; i++) {
        const struct async_step *step = &chain->steps[i];
        *array_at(&way, step->depth) = step;
        if (i + 1 == chain->count || step[1].depth <= step->depth)
            add_way(merger, way.items, (size_t)step->depth + 1);
    }
}

// The user's chains come before the framework's, of which an idle server has many.
static void put_in_order(struct merger *merger)
{
    AUTO_FREE struct value *order = xcalloc(merger->are_users.count + 1, sizeof *order);
    for (size_t row = 0; row < merger->are_users.count; row++)
        order[row] =
            value_integer(table_row(merger->table, row)->integer + ((int64_t)merger->are_users.items[row] << 40));
    table_sort_by(merger->table, order);
}

struct report *state_async_report(struct state_view *view, bool is_section)
{
    struct report *report = state_view_report(view, "async", "Async methods that have not finished", is_section);
    SCOPED(merger) struct merger merger = {view, report_add_table(report, "chains", "", columns, COUNT_OF(columns))};
    SCOPED(map) struct map methods = {0};
    array_each (chain, &view->state->chains) {
        add_chain(&merger, chain);
        for (size_t i = 0; i < chain->count; i++)
            if (*chain->steps[i].method.name)
                *map_at(&methods, chain->steps[i].address) = true;
    }
    put_in_order(&merger);
    report_add_field(report, "methods", "Methods", UNIT_COUNT, value_integer((int64_t)methods.count));
    report_add_field(report, "chains", "Chains", UNIT_COUNT, value_integer((int64_t)view->state->chains.count));
    if (is_section && view->options->row_limit < SIZE_MAX)
        table_limit(merger.table, OVERVIEW_CHAINS);
    return report;
}

static struct report *finish(void *context)
{
    return state_async_report(context, false);
}

const struct view state_async_view = {
    "async",
    "the chains of async methods that await each other; of a dump or a process",
    .finish = finish,
    .destroy = state_view_destroy,
    .reads = INPUT_STATE,
    .start_on_state = state_view_create,
    .needs = STATE_ASYNC,
};
