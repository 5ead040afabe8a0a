#include "analysis/view.h"

#include "base/text.h"

const struct view *const named_views[] = {
    &info_view,       &cpu_view,          &wall_view,       &gc_view,         &alloc_view, &events_view,
    &heap_types_view, &heap_objects_view, &heap_roots_view, &heap_leaks_view, NULL,
};

static const struct {
    const char *noun;
    const struct view *overview;
} input_kinds[] = {
    [INPUT_TRACE] = {"a trace", &overview},
    [INPUT_HEAP] = {"a heap snapshot", &heap_overview},
};

struct error *view_find(const char *name, const struct view **out)
{
    SCOPED(buffer) struct buffer names = {0};
    for (const struct view *const *view = named_views; *view; view++) {
        if (text_same((*view)->name, name)) {
            *out = *view;
            return NULL;
        }
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*view)->name);
    }
    return error_hint(error_create(ERROR_INPUT, "there is no view called '%s'", name), "the views are: %s",
                      buffer_text(&names));
}

struct error *view_for_input(const struct view *asked, enum input_kind kind, const char *input_name,
                             const struct view **out)
{
    *out = asked == &overview ? input_kinds[kind].overview : asked;
    SCOPED(buffer) struct buffer names = {0};
    for (const struct view *const *view = named_views; *view && (*out)->reads != kind; view++) {
        if ((*view)->reads != kind)
            continue;
        if (text_equal((*view)->name, asked->name))
            *out = *view;
        buffer_printf(&names, "%s%s", names.size ? ", " : "", (*view)->name);
    }
    if ((*out)->reads == kind)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "the %s view reads %s, and %s is %s", asked->name,
                                   input_kinds[asked->reads].noun, input_name, input_kinds[kind].noun),
                      "its views are: %s", buffer_text(&names));
}

static bool has_warning(const struct report *report, const char *code)
{
    array_each (warning, &report->warnings)
        if (text_equal(warning->code, code))
            return true;
    return false;
}

bool report_is_not_recorded(const struct report *report)
{
    return has_warning(report, WARNING_NOT_RECORDED);
}

bool report_is_incomplete(const struct report *report)
{
    return has_warning(report, WARNING_INCOMPLETE);
}
