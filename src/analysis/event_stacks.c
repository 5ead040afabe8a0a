// The view `stacks`: where the events that --event and --provider choose were raised.
#include "analysis/breakdown.h"
#include "analysis/event_filter.h"

static bool wants(void *context, const struct event_type *type)
{
    return event_filter_passes(((struct stack_view *)context)->options, type);
}

static void on_event(void *context, const struct event *event)
{
    struct stack_view *view = context;
    struct sample_sink sink = stack_view_sink(view);
    sink.add(sink.context, &(struct sample){.stack = trace_stack(view->trace, event),
                                            .kind = event->type->index,
                                            .thread = event->thread,
                                            .time_ns = event->time_ns,
                                            .weight = 1,
                                            .count = 1});
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct stack_view *view = stack_view_create(trace, options, UNIT_COUNT, 0);
    trace_listen(trace, &(struct listener){view, wants, on_event, .any_process = true});
    return view;
}

static struct report *finish(void *state)
{
    static const struct breakdown_layout layout = {
        "events", "Events", {"provider", "Provider", UNIT_TEXT, ROLE_KEY}, {"name", "Event", UNIT_TEXT, ROLE_KEY}};
    struct stack_view *view = state;
    stack_view_name(view, "stacks", NULL, NULL);
    struct report *report = stack_view_report(view, "Stacks of events", "Events");
    event_filter_warn(view->options, view->trace, report);
    stack_view_add_methods(view, report, "Methods");

    SCOPED(breakdown) struct breakdown events = {0};
    array_each (row, &view->profile.rows) {
        const struct event_type *type = view->trace->types.items[profile_facets(&view->profile, row).kind].type;
        breakdown_add(&events, type->provider, type->name, row);
    }
    breakdown_add_table(&events, &view->profile, &layout, report);
    return report;
}

const struct view stacks_view = {
    "stacks",
    "the stacks of any event: name it with --event",
    VIEW_STACKS | VIEW_EVENT_FILTERS | VIEW_NEEDS_EVENT,
    start,
    finish,
    .destroy = stack_view_destroy,
};
