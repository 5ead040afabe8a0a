#include "analysis/method_match.h"

#include "base/text.h"
#include "model/csharp_name.h"

// Module!Namespace.Type.Method in C#. Returns where the namespace begins, and sets where the type does.
static size_t spell(const struct profile *profile, struct method method, struct buffer *out, size_t *out_type)
{
    SCOPED(buffer) struct buffer name = {0};
    out->size = 0;
    buffer_printf(out, "%s!", method.module);
    size_t start = out->size;
    if (profile->has_csharp_names || method.kind != METHOD_MANAGED) {
        buffer_puts(out, method.type);
        buffer_puts(&name, method.name);
    } else {
        csharp_name(method, out, &name);
    }
    size_t namespace_length = csharp_namespace_length(buffer_text(out) + start);
    *out_type = start + namespace_length + (namespace_length > 0);
    for (char *plus = out->data + start; (plus = strchr(plus, '+'));)
        *plus = '.';
    buffer_printf(out, "%s%s", out->size > start ? "." : "", buffer_text(&name));
    return start;
}

static void warn_of_no_match(const struct profile *profile, const struct pattern *pattern, const char *option,
                             struct report *notes)
{
    SCOPED(buffer) struct buffer word = {0}, name = {0};
    SCOPED(arena) struct arena candidates = {0};
    for (const char *at = pattern_source(pattern); *at; at++)
        if (!strchr("\\^$*()", *at))
            buffer_put_char(&word, *at);
    struct suggestion near = {.typed = buffer_text(&word)};
    array_each (method, &profile->methods.methods) {
        size_t type, start = spell(profile, *method, &name, &type);
        const char *full = arena_strdup(&candidates, name.data + start), *member = strrchr(full, '.');
        suggestion_offer(&near, full + type - start);
        suggestion_offer(&near, member ? member + 1 : full);
        suggestion_offer(&near, arena_copy(&candidates, full + type - start, strcspn(full + type - start, ".")));
        suggestion_offer(&near, full);
    }
    report_warn(notes, "no-match", "%s '%s' matches no method in these stacks%s%s", option, pattern_source(pattern),
                near.best ? ". The nearest is " : "", near.best ? near.best : "");
}

bool *methods_matching(const struct profile *profile, const struct pattern *pattern, const char *option,
                       struct report *notes)
{
    bool *matches = xcalloc(method_table_limit(&profile->methods), sizeof *matches), any = false;
    SCOPED(buffer) struct buffer name = {0};
    for (uint32_t id = 1; id < method_table_limit(&profile->methods); id++) {
        struct method method = method_table_get(&profile->methods, id);
        size_t type, start = spell(profile, method, &name, &type);
        // The module counts only when the pattern asks for one: `Shop` should not mean every method in Shop.dll.
        matches[id] = pattern_matches(pattern, name.data + (strchr(pattern_source(pattern), '!') ? 0 : start)) ||
                      pattern_matches(pattern, name.data + type);
        if (!matches[id] && !profile->has_csharp_names) {
            name.size = 0;
            method_put_raw_name(method, &name);
            matches[id] = pattern_matches(pattern, buffer_text(&name));
        }
        any |= matches[id];
    }
    if (!any && profile->count)
        warn_of_no_match(profile, pattern, option, notes);
    return matches;
}
