#include "analysis/operation_filter.h"

#include "base/text.h"

enum { NAMES_OFFERED = 6 };

struct judged_name {
    const char *name; // NULL so far
    bool matches;
};

struct operation_filter operation_filter_for(const struct trace *trace, struct operations *operations,
                                             const struct view_options *options)
{
    return (struct operation_filter){trace, operations, options->activity, options->trace_id};
}

void operation_filter_deinit(struct operation_filter *filter)
{
    array_deinit(&filter->names);
}

bool operation_filter_is_open(const struct operation_filter *filter)
{
    return !filter->activity && !filter->trace_id;
}

static bool has_the_name(struct operation_filter *filter, const struct operation *operation)
{
    if (operation->kind == OPERATION_COMMAND && operation->parent)
        return false;
    const char *name = operations_name(filter->operations, operation);
    struct judged_name *judged = array_at(&filter->names, operation->name_id);
    if (!judged->name)
        *judged = (struct judged_name){name, pattern_matches(filter->activity, name)};
    return judged->matches;
}

bool operation_filter_passes(struct operation_filter *filter, const struct operation *operation)
{
    bool has_name = !filter->activity, has_trace_id = !filter->trace_id;
    for (; operation && !(has_name && has_trace_id); operation = operation->parent) {
        has_name = has_name || has_the_name(filter, operation);
        has_trace_id = has_trace_id || text_same(operation->trace_id, filter->trace_id);
    }
    filter->met_activity |= has_name;
    filter->met_trace_id |= has_trace_id;
    return has_name && has_trace_id;
}

bool operation_filter_selects(struct operation_filter *filter, const struct operation *operation)
{
    return selection_holds(&filter->trace->selection, MAX_OF(operation_root(operation)->start_ns, 0)) &&
           operation_filter_passes(filter, operation);
}

// The name that has the nearest word, or else the first few.
static void put_near_names(const struct operation_filter *filter, struct buffer *out)
{
    const char *typed = pattern_source(filter->activity), *nearest = NULL;
    struct suggestion near = {.typed = typed + (*typed == '/')};
    SCOPED(arena) struct arena words = {0};
    size_t count = 0;
    array_each (judged, &filter->names) {
        if (!judged->name)
            continue;
        const char *before = near.best;
        suggestion_offer(&near, judged->name);
        for (char *rest = arena_strdup(&words, judged->name), *word; (word = strsep(&rest, " /"));)
            suggestion_offer(&near, word);
        nearest = near.best != before ? judged->name : nearest;
        if (count++ < NAMES_OFFERED)
            buffer_printf(out, "%s%s", out->size ? ", " : ". There are ", judged->name);
    }
    buffer_puts(out, count > NAMES_OFFERED ? " and more" : "");
    if (nearest) {
        out->size = 0;
        buffer_printf(out, ". The nearest is %s", nearest);
    }
}

void operation_filter_warn(const struct operation_filter *filter, struct report *report)
{
    if (filter->activity && !filter->met_activity) {
        SCOPED(buffer) struct buffer near = {0};
        put_near_names(filter, &near);
        report_warn(report, "no-match", "nothing in this view belongs to a request or activity like '%s'%s",
                    pattern_source(filter->activity), buffer_text(&near));
    }
    if (filter->trace_id && !filter->met_trace_id)
        report_warn(report, "no-match",
                    "nothing in this view belongs to the trace id %s. The `requests` view lists those of the slowest "
                    "requests",
                    filter->trace_id);
}
