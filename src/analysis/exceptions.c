// The view `exceptions`: by type, by message and by throwing stack.
#include "decode/exceptions.h"
#include "analysis/breakdown.h"
#include "analysis/redaction.h"
#include "base/text.h"
#include "decode/keywords.h"
#include "decode/layouts.h"

static void *start(struct trace *trace, const struct view_options *options)
{
    struct stack_view *view = stack_view_create(trace, options, UNIT_COUNT, PROFILE_BY_LABEL);
    view->source = exceptions_listen(trace, stack_view_sink(view));
    return view;
}

// From .NET 9 on, throwing is itself managed code.
static bool is_throwing(struct method method)
{
    return text_equal(method.type, "System.Runtime.EH") || method.kind == METHOD_UNNAMED;
}

static uint32_t pick(void *context, struct namer *namer, const struct profile_row *row)
{
    (void)context;
    return namer_stack(namer, namer_trim(namer, row->stack, is_throwing));
}

static void add_breakdowns(const struct stack_view *view, struct report *report)
{
    const struct column type = {"name", "Type", UNIT_TEXT, ROLE_KEY};
    const struct profile *profile = &view->profile;
    SCOPED(breakdown) struct breakdown types = {0}, messages = {0}, sites = {0};
    SCOPED(buffer) struct buffer site = {0}, called = {0};
    array_each (row, &profile->rows) {
        struct profile_facets facets = profile_facets(profile, row);
        const char *name = interner_text(&profile->labels, facets.label);
        breakdown_put_site(profile, row->stack, &site, &called);
        breakdown_add(&types, name, "", row);
        breakdown_add(&messages, name, view->options->redact ? REDACTED : interner_text(view->source, facets.kind),
                      row);
        breakdown_add(&sites, name, buffer_text(&site), row);
    }
    bool brief = view->options->brief;
    breakdown_add_table(&types, profile, &(struct breakdown_layout){"types", brief ? NULL : "Types", type}, report);
    breakdown_add_table(&messages, profile,
                        &(struct breakdown_layout){
                            "messages", brief ? NULL : "Messages", type, {"message", "Message", UNIT_TEXT, ROLE_KEY}},
                        report);
    breakdown_add_table(&sites, profile,
                        &(struct breakdown_layout){
                            "sites", "Where they are thrown", type, {"method", "In your code", UNIT_TEXT, ROLE_KEY}},
                        report);
}

static struct report *finish(void *state)
{
    struct stack_view *view = state;
    stack_view_name(view, "exceptions", pick, NULL);
    struct report *report = stack_view_report(view, "Exceptions", "Thrown");
    double seconds = (double)trace_duration_ns(view->trace) / 1e9;
    report_add_field(report, "per_second", "Each second", UNIT_NUMBER,
                     seconds > 0 ? value_number(view->profile.total / seconds) : value_none());
    if (!view->offered_count)
        view_explain_absence(
            view->trace, recording_covers(&view->trace->recording, RUNTIME_PROVIDER, KEYWORD_EXCEPTION, LEVEL_ERROR),
            "exceptions", "exceptions", report);
    stack_view_add_methods_if_asked(view, report);
    add_breakdowns(view, report);
    stack_view_add_methods_otherwise(view, report, NULL);
    return report;
}

const struct view exceptions_view = {
    "exceptions", "exceptions by type, message and throwing stack",
    VIEW_STACKS,  start,
    finish,       .destroy = stack_view_destroy,
};
