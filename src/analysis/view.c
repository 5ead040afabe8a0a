#include "analysis/view.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"

const struct view main_view = {"main"};

#define ADDRESS(name) &(name),
const struct view *const named_views[] = {NAMED_VIEWS(ADDRESS) NULL};

static const struct {
    const char *noun;
    const struct view *overview, *main;
} input_kinds[] = {
    [INPUT_TRACE] = {"a trace", &overview, &cpu_view},
    [INPUT_HEAP] = {"a heap snapshot", &heap_overview, &heap_types_view},
    [INPUT_STATE] = {"a dump or a process", &state_overview, &state_threads_view},
    [INPUT_COUNTERS] = {"a file of counters", &counter_file_view, &counter_file_view},
};

struct error *view_find(const char *name, const struct view **out)
{
    SCOPED(buffer) struct buffer names = {0};
    for (const struct view *const *view = named_views; *view; view++) {
        if (text_same((*view)->name, name)) {
            *out = *view;
            return NULL;
        }
        if ((*view)->summary)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", (*view)->name);
    }
    return error_hint(error_create(ERROR_INPUT, "there is no view called '%s'", name), "the views are: %s",
                      buffer_text(&names));
}

bool view_fits(const struct view *asked, enum input_kind kind)
{
    for (const struct view *const *view = named_views; *view; view++)
        if ((*view)->reads == kind && text_equal((*view)->name, asked->name))
            return true;
    return asked->reads == kind;
}

struct error *view_for_input(const struct view *asked, enum input_kind kind, const char *input_name,
                             const struct view **out)
{
    *out = asked == &overview ? input_kinds[kind].overview : asked == &main_view ? input_kinds[kind].main : asked;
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

void view_explain_absence(const struct trace *trace, enum coverage coverage, const char *what, const char *profile,
                          struct report *report)
{
    if (coverage == COVERAGE_ON)
        return;
    report_warn(report, WARNING_NOT_RECORDED,
                "this trace holds no %s: %s. Record them with `clrlens trace collect --profile %s`", what,
                coverage == COVERAGE_OFF || trace->imported.format ? "they were not recorded"
                                                                   : "none happened, or they were not recorded",
                profile);
}

bool report_is_not_recorded(const struct report *report)
{
    return report_find_warning(report, WARNING_NOT_RECORDED);
}

struct report *view_finish(const struct view *view, void *state)
{
    struct report *report = view->finish(state);
    if (!report_is_not_recorded(report) || report->sections.count)
        return report;
    array_each (field, &report->summary)
        if ((field->value.kind == VALUE_INTEGER || field->value.kind == VALUE_NUMBER) &&
            value_as_number(field->value) == 0)
            field->value = value_none();
    return report;
}

bool report_is_incomplete(const struct report *report)
{
    return report_find_warning(report, WARNING_INCOMPLETE);
}

static bool is_thread(const char *wanted, const struct trace *trace, uint64_t thread)
{
    char *end;
    const char *name = recording_thread_name(&trace->recording, thread);
    bool is_id = strtoull(wanted, &end, text_starts_with(wanted, "0x") ? 16 : 10) == thread && end > wanted && !*end;
    // The kernel keeps 15 bytes of a name.
    return is_id || (name && (fnmatch(wanted, name, FNM_CASEFOLD | FNM_NOESCAPE) == 0 ||
                              (strlen(name) == 15 && strncasecmp(wanted, name, 15) == 0)));
}

bool view_selects_thread(const struct view_options *options, const struct trace *trace, uint64_t thread)
{
    for (size_t i = 0; i < options->threads.count; i++)
        if (is_thread(options->threads.items[i], trace, thread))
            return true;
    return !options->threads.count;
}

void view_warn_of_threads(const struct view_options *options, const struct trace *trace, const struct map *threads,
                          struct report *report)
{
    enum { EXAMPLES = 6 };
    for (size_t i = 0; i < options->threads.count; i++) {
        SCOPED(buffer) struct buffer examples = {0};
        struct suggestion near = {.typed = options->threads.items[i]};
        size_t position = 0, count = 0;
        bool matched = false;
        for (struct map_slot thread; map_next(threads, &position, &thread); count++) {
            const char *name = recording_thread_name(&trace->recording, thread.key);
            matched |= is_thread(near.typed, trace, thread.key);
            if (name)
                suggestion_offer(&near, name);
            if (count < EXAMPLES)
                buffer_printf(&examples, "%s%" PRIu64 "%s%s", count ? ", " : "", thread.key, name ? " " : "",
                              name ? name : "");
        }
        if (!matched && count)
            report_warn(report, "no-match", "--thread '%s' matches no thread here. %s %s", near.typed,
                        near.best ? "The nearest is" : "Among them are",
                        near.best ? near.best : buffer_text(&examples));
    }
}
