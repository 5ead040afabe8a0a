#include "capture/event_match.h"

#include "base/text.h"
#include "decode/layouts.h"
#include "model/payload.h"

static struct error *parse_fields(struct event_match *match, const char *text)
{
    for (char *rest = arena_strdup(&match->arena, text), *value; (value = strsep(&rest, ","));) {
        const char *name = strsep(&value, ":");
        if (!value || !*name)
            return error_hint(error_create(ERROR_INPUT, "the payload filter '%s' is not name:value", name),
                              "write it as in MethodNamespace:Program,MethodName:Main");
        *array_push(&match->fields) = (struct field_match){name, value};
    }
    return NULL;
}

struct error *event_match_init(struct event_match *match, const char *provider, const char *name, const char *fields)
{
    *match = (struct event_match){provider, name};
    if (name && !provider)
        return error_create(ERROR_INPUT, "--stopping-event-event-name needs --stopping-event-provider-name");
    if (fields && !name)
        return error_create(ERROR_INPUT, "--stopping-event-payload-filter needs --stopping-event-event-name");
    return fields ? parse_fields(match, fields) : NULL;
}

void event_match_deinit(struct event_match *match)
{
    array_deinit(&match->fields);
    arena_deinit(&match->arena);
    buffer_deinit(&match->scratch);
}

bool event_match_type(const struct event_match *match, const struct event_type *type)
{
    return match->provider && text_same(match->provider, type->provider) &&
           (!match->name || event_type_is_named(type, match->name));
}

const char *event_match_missing_field(const struct event_match *match, const struct event *event)
{
    array_each (field, &match->fields)
        if (!payload_find(event, field->name, &(struct payload_value){0}))
            return field->name;
    return NULL;
}

bool event_match_fields(struct event_match *match, const struct event *event)
{
    array_each (field, &match->fields) {
        struct payload_value value;
        if (!payload_find(event, field->name, &value))
            return false;
        match->scratch.size = 0;
        payload_value_text(&value, &match->scratch);
        // .NET spells truth values True and False.
        bool (*equal)(const char *, const char *) = value.field->type == FIELD_STRING16 ? text_equal : text_same;
        if (!equal(buffer_text(&match->scratch), field->value))
            return false;
    }
    return true;
}
