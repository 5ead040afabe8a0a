#include "base/text.h"
#include "base/units.h"
#include "monitor/settings/settings.h"
#include "monitor/settings/values.h"

static void put_bound(const struct setting_spec *spec, double bound, struct buffer *out)
{
    if (spec->kind == SETTING_DURATION)
        buffer_puts(out, format_duration((int64_t)(bound * 1e9)).text);
    else
        buffer_printf(out, "%.15g", bound);
}

static struct error *reject(const struct setting *setting, const struct setting_spec *spec)
{
    static const char *const wanted[] = {
        [SETTING_BOOL] = "true or false",  [SETTING_INTEGER] = "a whole number", [SETTING_NUMBER] = "a number",
        [SETTING_DURATION] = "a duration", [SETTING_CHOICE] = "one of",
    };
    SCOPED(buffer) struct buffer text = {0};
    if (spec->flags & SETTING_SECRET)
        buffer_puts(&text, "the value");
    else
        buffer_printf(&text, "'%.80s'", setting->value);
    buffer_printf(&text, " is not %s", wanted[spec->kind]);
    for (const char *const *choice = spec->choices; choice && *choice; choice++)
        buffer_printf(&text, "%s %s", choice == spec->choices ? "" : ",", *choice);
    if (spec->max) {
        buffer_puts(&text, " from ");
        put_bound(spec, spec->min, &text);
        buffer_puts(&text, " to ");
        put_bound(spec, spec->max, &text);
    }
    struct error *err = setting_error(setting, "%s", buffer_text(&text));
    return spec->kind == SETTING_DURATION ? error_hint(err, "write 00:00:30 for 30 seconds; a bare number counts days")
                                          : err;
}

static bool is_within(const struct setting_spec *spec, double value)
{
    return !spec->max || (value >= spec->min && value <= spec->max);
}

static bool is_valid(const char *text, const struct setting_spec *spec)
{
    int64_t whole;
    double number;
    switch (spec->kind) {
    case SETTING_BOOL:
        return value_parse_bool(text, &(bool){false});
    case SETTING_INTEGER:
        return value_parse_integer(text, &whole) && is_within(spec, (double)whole);
    case SETTING_NUMBER:
        return value_parse_number(text, &number) && is_within(spec, number);
    case SETTING_DURATION:
        return value_parse_duration(text, &whole) && is_within(spec, (double)whole / 1e9);
    case SETTING_CHOICE:
        return value_parse_choice(text, spec->choices, spec->flags & SETTING_NUMBERED, &(int){0});
    default:
        return true;
    }
}

static void warn(const struct messenger *messenger, struct error *err)
{
    messenger_say(messenger, MESSAGE_WARNING, "%s", err->message);
    error_destroy(err);
}

static struct error *refuse(const struct setting *setting, const struct setting_spec *spec)
{
    if (!setting_bool(setting, "", true))
        return NULL;
    struct error *err = setting_error(setting, "this is not supported");
    err->kind = ERROR_UNSUPPORTED;
    return spec->why ? error_hint(err, "%s", spec->why) : err;
}

static struct error *check_one(struct setting *setting, const struct setting_spec *spec,
                               const struct messenger *messenger)
{
    const char *text = setting_text(setting, "", NULL);
    setting->is_public = !(spec->flags & SETTING_SECRET) && spec->kind != SETTING_ANY && spec->kind != SETTING_REFUSED;
    if (!setting_find(setting, "") || spec->kind == SETTING_ANY)
        return NULL;
    if (spec->kind == SETTING_REFUSED)
        return refuse(setting, spec);
    if (spec->kind == SETTING_IDLE) {
        warn(messenger, setting_error(setting, "this has no effect: %s", spec->why));
        return NULL;
    }
    if (spec->kind != SETTING_SECTION) {
        if (!text)
            return setting_error(setting, "one value belongs here, not a list or a section");
        return is_valid(text, spec) ? NULL : reject(setting, spec);
    }
    if (text && !(spec->flags & SETTING_OR_TEXT)) {
        setting->is_public = false;
        return setting_error(setting, "a section belongs here, not a value");
    }
    return text && !setting->children ? NULL : settings_check(setting, spec->members, messenger);
}

static struct error *check_member(struct setting *setting, const struct setting_spec *spec,
                                  const struct messenger *messenger)
{
    if (!(spec->flags & SETTING_MANY))
        return check_one(setting, spec, messenger);
    if (setting_text(setting, "", NULL))
        return setting_error(setting, "a list or a section belongs here, not a value");
    struct error *first = NULL;
    setting_each (element, setting)
        error_keep_first(&first, check_one(element, spec, messenger));
    return first;
}

static void warn_unknown(const struct setting *setting, const struct setting_spec *members,
                         const struct messenger *messenger)
{
    struct suggestion near = {.typed = setting->key};
    for (const struct setting_spec *spec = members; spec->name; spec++)
        suggestion_offer(&near, spec->name);
    warn(messenger, near.best ? setting_error(setting, "there is no such setting; did you mean %s?", near.best)
                              : setting_error(setting, "there is no such setting"));
}

// It goes on after a fault, so that `config show` knows what it may show.
struct error *settings_check(struct setting *section, const struct setting_spec *members,
                             const struct messenger *messenger)
{
    struct error *first = NULL;
    setting_each (child, section) {
        const struct setting_spec *spec = members;
        while (spec->name && !text_same(spec->name, child->key))
            spec++;
        if (spec->name)
            error_keep_first(&first, check_member(child, spec, messenger));
        else
            warn_unknown(child, members, messenger);
    }
    for (const struct setting_spec *spec = members; section && spec->name; spec++)
        if (spec->flags & SETTING_REQUIRED && !setting_find(section, spec->name))
            error_keep_first(&first, setting_error(section, "%s is missing", spec->name));
    return first;
}

void settings_put_names(const struct setting_spec *members, const char *prefix, struct buffer *out)
{
    for (const struct setting_spec *spec = members; spec && spec->name; spec++) {
        if (spec->kind == SETTING_REFUSED)
            continue;
        AUTO_FREE char *path = xasprintf("%s%s%s", prefix, spec->name, spec->flags & SETTING_MANY ? ":*" : "");
        buffer_printf(out, "%s\n", path);
        for (const char *const *choice = spec->choices; choice && *choice; choice++)
            buffer_printf(out, "%s=%s\n", path, *choice);
        AUTO_FREE char *below = xasprintf("%s:", path);
        settings_put_names(spec->members, below, out);
    }
}
