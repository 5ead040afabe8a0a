#include "cli/options.h"

#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"

static bool is_flag(const struct option_spec *spec)
{
    return spec->kind == OPTION_FLAG || spec->kind == OPTION_TRISTATE;
}

static bool is_truth_value(const char *word)
{
    return word && (text_same(word, "true") || text_same(word, "false"));
}

static struct error *set_flag(const struct option_spec *spec, const char *value, void *field)
{
    if (!is_truth_value(value))
        return error_create(ERROR_INPUT, "'%s' is neither true nor false", value);
    if (spec->kind == OPTION_FLAG)
        *(bool *)field = text_same(value, "true");
    else
        *(enum tristate *)field = text_same(value, "true") ? TRISTATE_TRUE : TRISTATE_FALSE;
    return NULL;
}

static struct error *set_integer(const struct option_spec *spec, const char *value, int64_t *field)
{
    char *end;
    errno = 0;
    *field = strtoll(value, &end, 10);
    if (end == value || *end || errno || *field < spec->min || *field > spec->max)
        return error_create(ERROR_INPUT, "'%s' is not a whole number from %" PRId64 " to %" PRId64, value, spec->min,
                            spec->max);
    return NULL;
}

static struct error *set_duration(const struct option_spec *spec, const char *value, int64_t *field)
{
    TRY(duration_parse(value, field));
    if (duration_is_surprising(value))
        console_note("--%s %s is hours and minutes, as in Microsoft's tools: %s. For minutes and seconds, write 00:%s",
                     spec->name, value, format_duration(*field).text, value);
    return NULL;
}

static struct error *set_choice(const struct option_spec *spec, const char *value, int *field)
{
    SCOPED(buffer) struct buffer all = {0};
    for (int i = 0; spec->choices[i]; i++) {
        if (text_same(spec->choices[i], value)) {
            *field = i;
            return NULL;
        }
        buffer_printf(&all, "%s%s", i ? ", " : "", spec->choices[i]);
    }
    return error_hint(error_create(ERROR_INPUT, "'%s' is not one of the choices", value), "choose one of %s",
                      buffer_text(&all));
}

static struct error *set_value(const struct option_spec *spec, const char *value, void *field)
{
    switch (spec->kind) {
    case OPTION_FLAG:
    case OPTION_TRISTATE:
        return set_flag(spec, value, field);
    case OPTION_TEXT:
    case OPTION_OPTIONAL:
        *(const char **)field = value;
        return NULL;
    case OPTION_LIST:
        *array_push((struct text_list *)field) = value;
        return NULL;
    case OPTION_INTEGER:
        return set_integer(spec, value, field);
    case OPTION_DURATION:
        return set_duration(spec, value, field);
    case OPTION_SIZE:
        return size_parse(value, field);
    case OPTION_CHOICE:
        return set_choice(spec, value, field);
    }
    return NULL;
}

static bool is_called(const struct option_spec *spec, const char *name, bool is_long)
{
    return is_long ? text_equal(spec->name, name) || (spec->alias && text_equal(spec->alias, name))
                   : spec->letter == *name && !name[1];
}

const struct option_spec *options_awaiting_value(const struct command *command, const char *word)
{
    size_t dashes = strspn(word, "-");
    if (!dashes || !word[dashes])
        return NULL;
    for (const struct option_group *group = command->groups; group && group->options; group++)
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            if (is_called(spec, word + dashes, dashes > 1))
                return is_flag(spec) || spec->kind == OPTION_OPTIONAL ? NULL : spec;
    return NULL;
}

// Parses the option at `**words`, and leaves `*words` at the last word that it used.
static struct error *take_option(const struct command *command, char *const **words, void *args, const char *called)
{
    const char *word = **words;
    bool is_long = word[1] == '-';
    const char *start = word + 1 + is_long;
    size_t size = is_long ? strcspn(start, "=:") : 1;
    AUTO_FREE char *name = xstrndup(start, size);
    const char *value = !start[size] ? NULL : start + size + (start[size] == '=' || start[size] == ':');

    struct suggestion near = {.typed = is_long ? name : start};
    for (const struct option_group *group = command->groups; group && group->options; group++) {
        for (const struct option_spec *spec = group->options; spec->name; spec++) {
            suggestion_offer(&near, spec->name);
            if (!is_called(spec, name, is_long))
                continue;
            const char *next = (*words)[1];
            if (!value && spec->kind == OPTION_OPTIONAL)
                value = "";
            if (!value && (is_flag(spec) ? is_truth_value(next) : next && !text_starts_with(next, "--")))
                value = *++*words;
            if (!value && !is_flag(spec))
                return error_hint(error_create(ERROR_INPUT, "%s needs a value", word), "see `%s --help`", called);
            void *field = (char *)args + group->offset + spec->offset;
            return error_wrap(set_value(spec, value ? value : "true", field), "bad value for --%s", spec->name);
        }
    }
    struct error *err = error_create(ERROR_INPUT, "`%s` has no option %s", called, word);
    return near.best ? error_hint(err, "did you mean --%s?", near.best) : error_hint(err, "see `%s --help`", called);
}

struct error *options_parse(const struct command *command, char *const *words, void *args, struct invocation *call)
{
    for (bool options_ended = false; *words; words++) {
        if (options_ended || (*words)[0] != '-' || !(*words)[1]) {
            *array_push(&call->operands) = *words;
        } else if (!text_equal(*words, "--")) {
            TRY(take_option(command, &words, args, call->name));
        } else if (command->takes_program) {
            call->program = words + 1;
            return words[1] ? NULL : error_create(ERROR_INPUT, "no command follows --");
        } else {
            options_ended = true;
        }
    }
    return NULL;
}

static size_t field_size(enum option_kind kind)
{
    switch (kind) {
    case OPTION_FLAG:
        return sizeof(bool);
    case OPTION_TRISTATE:
    case OPTION_CHOICE:
        return sizeof(int);
    case OPTION_TEXT:
    case OPTION_OPTIONAL:
    case OPTION_LIST:
        return sizeof(void *);
    default:
        return sizeof(int64_t);
    }
}

const char *options_first_other(const struct command *command, const void *args, const char *const *names)
{
    for (const struct option_group *group = command->groups; group->options; group++) {
        for (const struct option_spec *spec = group->options; spec->name; spec++) {
            const char *const *name = names;
            while (*name && !text_equal(*name, spec->name))
                name++;
            size_t offset = group->offset + spec->offset;
            if (!*name && memcmp((const char *)args + offset, (const char *)command->defaults + offset,
                                 field_size(spec->kind)) != 0)
                return spec->name;
        }
    }
    return NULL;
}

void options_release(const struct command *command, void *args, struct invocation *call)
{
    for (const struct option_group *group = command->groups; group && group->options; group++)
        for (const struct option_spec *spec = group->options; spec->name; spec++)
            if (spec->kind == OPTION_LIST)
                array_deinit((struct text_list *)((char *)args + group->offset + spec->offset));
    array_deinit(&call->operands);
}
