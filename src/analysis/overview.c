// Views that are several others, from one pass.
#include "analysis/view.h"

struct part {
    const struct view *view;
    void *state;
};

struct composite {
    struct view_options options;
    ARRAY(struct part) parts; // the first gives the summary, and the others become sections
};

static struct composite *start_parts(struct trace *trace, struct view_options options, const struct view *const *views)
{
    struct composite *composite = NEW(struct composite);
    composite->options = options;
    for (; *views; views++)
        *array_push(&composite->parts) = (struct part){*views, (*views)->start(trace, &composite->options)};
    return composite;
}

static void destroy(void *state)
{
    struct composite *composite = state;
    array_each (part, &composite->parts)
        part->view->destroy(part->state);
    array_deinit(&composite->parts);
    free(composite);
}

static struct report *finish_part(const struct composite *composite, size_t index)
{
    const struct part *part = &composite->parts.items[index];
    return view_finish(part->view, part->state);
}

static void *start_overview(struct trace *trace, const struct view_options *given)
{
    struct view_options options = *given;
    options.brief = true;
    return start_parts(trace, options,
                       (const struct view *const[]){&info_view, &cpu_view, &gc_view, &alloc_view, &contention_view,
                                                    &exceptions_view, &requests_view, &database_view, NULL});
}

static struct report *finish_overview(void *state)
{
    const struct composite *composite = state;
    struct report *report = finish_part(composite, 0);
    report->view = "overview";
    SCOPED(buffer) struct buffer absent = {0};
    for (size_t i = 1; i < composite->parts.count; i++) {
        AUTO(report) struct report *section = finish_part(composite, i);
        if (report_is_not_recorded(section))
            buffer_printf(&absent, "%s%s", absent.size ? ", " : "", section->view);
        else
            report_add_section(report, STEAL(section));
    }
    report_add_field(report, "not_recorded", "Not recorded", UNIT_TEXT,
                     value_text(absent.size ? buffer_text(&absent) : NULL));
    return report;
}

static void *start_gc_and_alloc(struct trace *trace, const struct view_options *options)
{
    return start_parts(trace, *options, (const struct view *const[]){&gc_view, &alloc_view, NULL});
}

static struct report *finish_gc_and_alloc(void *state)
{
    struct report *report = finish_part(state, 0);
    report_add_section(report, finish_part(state, 1));
    return report;
}

const struct view overview = {"overview", NULL, VIEW_TIME_RANGE, start_overview, finish_overview, .destroy = destroy};
const struct view gc_and_alloc_view = {"gc", NULL, 0, start_gc_and_alloc, finish_gc_and_alloc, .destroy = destroy};
