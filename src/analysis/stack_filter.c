#include "analysis/stack_filter.h"

#include <inttypes.h>

#include "analysis/method_match.h"
#include "model/csharp_name.h"
#include "model/framework.h"
#include "model/timeline.h"

static void pattern_list_deinit(struct pattern_list *patterns)
{
    array_each (pattern, patterns)
        pattern_destroy(*pattern);
    array_deinit(patterns);
}

void stack_filters_deinit(struct stack_filters *filters)
{
    pattern_list_deinit(&filters->focus);
    pattern_list_deinit(&filters->ignore);
    pattern_list_deinit(&filters->fold);
    pattern_destroy(STEAL(filters->callers));
    pattern_destroy(STEAL(filters->callees));
}

bool stack_filters_are_set(const struct stack_filters *filters)
{
    return filters->focus.count || filters->ignore.count || filters->fold.count || filters->my_code;
}

static void add_row(const struct profile *from, const struct profile_row *row, uint32_t stack, struct profile *to)
{
    struct sample sample = profile_row_sample(from, row, to);
    sample.stack = stack;
    profile_add(to, &sample);
}

static uint32_t push_method(struct profile *to, uint32_t caller, struct method method)
{
    return stack_table_push(&to->stacks, caller, method_table_add(&to->methods, method));
}

// Sets `dropped` for each stack that has a matching frame, or for each that has none.
static void drop_stacks(const struct profile *profile, const struct pattern *pattern, bool drops_matches, bool *dropped,
                        struct report *notes)
{
    AUTO_FREE bool *matches = methods_matching(profile, pattern, drops_matches ? "--ignore" : "--focus", notes);
    AUTO_FREE bool *has_match = xcalloc(stack_table_limit(&profile->stacks), sizeof *has_match);
    for (uint32_t stack = 1; stack < stack_table_limit(&profile->stacks); stack++) {
        struct stack_node node = stack_table_node(&profile->stacks, stack);
        has_match[stack] = has_match[node.caller] || matches[node.frame];
        dropped[stack] |= has_match[stack] == drops_matches;
    }
}

// Markers stay, because they are notes and not code.
static bool *find_folded(const struct stack_filters *filters, const struct profile *profile, struct report *notes)
{
    uint32_t limit = method_table_limit(&profile->methods);
    bool *folded = xcalloc(limit, sizeof *folded), has_users = false;
    array_each (pattern, &filters->fold) {
        AUTO_FREE bool *matches = methods_matching(profile, *pattern, "--fold", notes);
        for (uint32_t id = 1; id < limit; id++)
            folded[id] |= matches[id];
    }
    for (uint32_t id = 1; id < limit; id++) {
        struct method method = method_table_get(&profile->methods, id);
        has_users |= method_is_users(method);
        folded[id] |= filters->my_code && method.kind != METHOD_MARKER && !method_is_users(method);
    }
    if (filters->my_code && !has_users && profile->count)
        report_warn(notes, "no-match",
                    "--my-code finds no frame outside the modules System.* and Microsoft.*. Use --fold to say what is "
                    "not yours");
    return folded;
}

uint32_t *stack_filter_apply(const struct stack_filters *filters, const struct profile *from, struct profile *to,
                             struct report *notes)
{
    uint32_t limit = stack_table_limit(&from->stacks);
    AUTO_FREE bool *dropped = xcalloc(limit, sizeof *dropped);
    array_each (pattern, &filters->focus)
        drop_stacks(from, *pattern, false, dropped, notes);
    array_each (pattern, &filters->ignore)
        drop_stacks(from, *pattern, true, dropped, notes);
    AUTO_FREE bool *folded = find_folded(filters, from, notes);

    profile_imitate(to, from);
    uint32_t *stacks = xcalloc(limit, sizeof *stacks);
    for (uint32_t stack = 1; stack < limit; stack++) {
        struct stack_node node = stack_table_node(&from->stacks, stack);
        stacks[stack] = folded[node.frame]
                            ? stacks[node.caller]
                            : push_method(to, stacks[node.caller], method_table_get(&from->methods, node.frame));
    }
    for (uint32_t stack = 1; stack < limit; stack++) {
        if (dropped[stack])
            stacks[stack] = STACK_DROPPED;
        else if (!stacks[stack])
            stacks[stack] = push_method(to, 0, MARKER_METHOD(filters->my_code ? "[framework only]" : "[folded]"));
    }
    array_each (row, &from->rows)
        if (stacks[row->stack] != STACK_DROPPED)
            add_row(from, row, stacks[row->stack], to);
    return stacks;
}

static uint32_t add_group(enum grouping grouping, const struct profile *from, struct method method, struct profile *to)
{
    if (grouping > GROUP_MODULE || !*method.module)
        return method_table_add(&to->methods, method);
    SCOPED(buffer) struct buffer group = {0}, unused = {0};
    if (grouping == GROUP_MODULE)
        buffer_puts(&group, method.module);
    else if (from->has_csharp_names || method.kind != METHOD_MANAGED)
        buffer_puts(&group, method.type);
    else
        csharp_name(method, &group, &unused);
    if (grouping == GROUP_NAMESPACE)
        group.size = csharp_namespace_length(buffer_text(&group));
    for (size_t i = 0; grouping == GROUP_TYPE && i < group.size; i++)
        if (group.data[i] == '+')
            group.data[i] = '.';
    if (!group.size)
        buffer_printf(&group, "(top level of %s)", method.module);
    return method_table_add(&to->methods, PLAIN_METHOD(buffer_text(&group)));
}

static uint32_t push_owner(enum grouping grouping, const struct recording *recording, const struct profile *from,
                           const struct profile_row *row, struct profile *to)
{
    struct profile_facets facets = profile_facets(from, row);
    if (grouping == GROUP_ACTIVITY)
        return push_method(to, 0,
                           facets.activity ? PLAIN_METHOD(interner_text(&from->activities, facets.activity))
                                           : MARKER_METHOD("[no activity]"));
    const char *name = recording_thread_name(recording, facets.thread);
    AUTO_FREE char *label = xasprintf("Thread (%" PRIu64 ")%s%s", facets.thread, name ? " " : "", name ? name : "");
    return push_method(to, 0, PLAIN_METHOD(label));
}

void stack_filter_group(enum grouping grouping, bool keeps_frames, const struct recording *recording,
                        const struct profile *from, struct profile *to)
{
    bool is_by_owner = grouping > GROUP_MODULE;
    profile_imitate(to, from);
    AUTO_FREE uint32_t *groups = xcalloc(method_table_limit(&from->methods), sizeof *groups);
    AUTO_ARRAY struct frame_list frames = {0};
    array_each (row, &from->rows) {
        uint32_t stack = is_by_owner ? push_owner(grouping, recording, from, row, to) : 0;
        stack_table_frames(&from->stacks, is_by_owner && !keeps_frames ? 0 : row->stack, &frames);
        array_each (frame, &frames) {
            if (!groups[*frame])
                groups[*frame] = add_group(grouping, from, method_table_get(&from->methods, *frame), to);
            if (is_by_owner || !stack || stack_table_node(&to->stacks, stack).frame != groups[*frame])
                stack = stack_table_push(&to->stacks, stack, groups[*frame]);
        }
        add_row(from, row, stack, to);
    }
}

void stack_filter_reroot(const bool *matches, bool upwards, const struct profile *from, struct profile *to)
{
    profile_imitate(to, from);
    AUTO_ARRAY struct frame_list frames = {0};
    array_each (row, &from->rows) {
        uint32_t stack = 0;
        stack_table_frames(&from->stacks, row->stack, &frames);
        for (size_t i = 0; i < frames.count; i++) {
            uint32_t frame = frames.items[upwards ? frames.count - 1 - i : i];
            if (stack || matches[frame])
                stack = push_method(to, stack, method_table_get(&from->methods, frame));
        }
        if (stack)
            add_row(from, row, stack, to);
    }
}
