#include "net/fields.h"

#include "base/text.h"

void fields_deinit(struct fields *fields)
{
    array_each (pair, &fields->pairs) {
        free(pair->name);
        free(pair->value);
    }
    array_deinit(&fields->pairs);
}

void fields_add(struct fields *fields, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct field_pair pair = {xstrdup(name), xvasprintf(format, arguments)};
    va_end(arguments);
    *array_push(&fields->pairs) = pair;
}

void fields_add_all(struct fields *fields, const struct fields *from)
{
    if (from)
        array_each (pair, &from->pairs)
            fields_add(fields, pair->name, "%s", pair->value);
}

const char *fields_get(const struct fields *fields, const char *name)
{
    array_each (pair, &fields->pairs)
        if (text_same(pair->name, name))
            return pair->value;
    return NULL;
}

static void put_plain(struct buffer *out, const char *text, const char *also_forbidden)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        buffer_put_char(out, *at >= ' ' && *at <= '~' && !strchr(also_forbidden, *at) ? (char)*at : '_');
}

void fields_put_headers(struct buffer *out, const struct fields *fields)
{
    array_each (pair, &fields->pairs) {
        put_plain(out, pair->name, " :");
        buffer_puts(out, ": ");
        put_plain(out, pair->value, "");
        buffer_puts(out, "\r\n");
    }
}
