#include "analysis/event_filter.h"

#include <fnmatch.h>

#include "base/text.h"
#include "decode/layouts.h"

static bool matches_pattern(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_CASEFOLD | FNM_NOESCAPE) == 0;
}

static bool is_provider(const struct event_type *type, const char *pattern)
{
    return matches_pattern(pattern, type->provider);
}

static bool is_event(const struct event_type *type, const char *pattern)
{
    char *end;
    bool is_id = strtoul(pattern, &end, 10) == type->id && end > pattern && !*end;
    return is_id || event_type_is_named(type, pattern) || matches_pattern(pattern, type->name);
}

static bool passes(struct name_list filter, const struct event_type *type,
                   bool (*is)(const struct event_type *, const char *))
{
    for (size_t i = 0; i < filter.count; i++)
        if (is(type, filter.items[i]))
            return true;
    return !filter.count;
}

bool event_filter_passes(const struct view_options *options, const struct event_type *type)
{
    return passes(options->providers, type, is_provider) && passes(options->events, type, is_event);
}

static void warn_of_unmatched(const struct trace *trace, struct name_list filter, bool of_providers,
                              struct report *report)
{
    for (size_t i = 0; i < filter.count; i++) {
        struct suggestion near = {.typed = filter.items[i]};
        bool matched = false;
        array_each (entry, &trace->types) {
            matched |= (of_providers ? is_provider : is_event)(entry->type, near.typed);
            suggestion_offer(&near, of_providers ? entry->type->provider : entry->type->name);
        }
        if (!matched)
            report_warn(report, "no-match", "this trace has no %s '%s'. %s%s", of_providers ? "provider" : "event",
                        near.typed, near.best ? "The nearest is " : "The `info` view lists what it holds",
                        near.best ? near.best : "");
    }
}

void event_filter_warn(const struct view_options *options, const struct trace *trace, struct report *report)
{
    warn_of_unmatched(trace, options->providers, true, report);
    warn_of_unmatched(trace, options->events, false, report);
}
