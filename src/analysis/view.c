#include "analysis/view.h"

#include "base/text.h"

const struct view *const named_views[] = {
    &info_view, &cpu_view, &wall_view, &gc_view, &alloc_view, &events_view, NULL,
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

bool report_is_not_recorded(const struct report *report)
{
    array_each (warning, &report->warnings)
        if (text_equal(warning->code, WARNING_NOT_RECORDED))
            return true;
    return false;
}
