#include "base/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"

static struct buffer *begin_value(struct json *json)
{
    if (json->needs_comma)
        buffer_put_char(json->out, ',');
    json->needs_comma = true;
    return json->out;
}

void json_open(struct json *json, char bracket)
{
    buffer_put_char(begin_value(json), bracket);
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
    buffer_put_char(json->out, bracket);
    json->needs_comma = true;
}

void json_key(struct json *json, const char *key)
{
    json_string(json, key);
    buffer_put_char(json->out, ':');
    json->needs_comma = false;
}

void json_break(struct json *json)
{
    buffer_put_char(begin_value(json), '\n');
    json->needs_comma = false;
}

void json_string_sized(struct json *json, const char *text, size_t size)
{
    struct buffer *out = begin_value(json);
    buffer_put_char(out, '"');
    for (const char *end = text + size; text < end;) {
        const char *plain = text;
        while (text < end && *text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
            text++;
        buffer_put(out, plain, (size_t)(text - plain));
        if (text == end)
            break;
        uint32_t c = text_next(&text, end);
        if (c == '"' || c == '\\' || c == '\n')
            buffer_puts(out, c == '"' ? "\\\"" : c == '\\' ? "\\\\" : "\\n");
        else if (c < 0xa0 || (c >= 0x2028 && c <= 0x202e)) // JSON is read on terminals too
            buffer_printf(out, "\\u%04x", c);
        else
            text_put_character(out, c);
    }
    buffer_put_char(out, '"');
}

void json_string(struct json *json, const char *text)
{
    json_string_sized(json, text, strlen(text));
}

void json_integer(struct json *json, int64_t value)
{
    buffer_put_decimal(begin_value(json), value, 0);
}

void json_unsigned(struct json *json, uint64_t value)
{
    if (value <= INT64_MAX)
        json_integer(json, (int64_t)value);
    else
        buffer_printf(begin_value(json), "%" PRIu64, value);
}

void json_number(struct json *json, double value)
{
    char digits[32] = "null";
    for (int precision = 15; precision <= 17 && isfinite(value); precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    json_raw(json, digits);
}

void json_bool(struct json *json, bool value)
{
    json_raw(json, value ? "true" : "false");
}

void json_raw(struct json *json, const char *text)
{
    buffer_puts(begin_value(json), text);
}

void json_text_member(struct json *json, const char *key, const char *text)
{
    json_key(json, key);
    if (text)
        json_string(json, text);
    else
        json_raw(json, "null");
}

void json_integer_member(struct json *json, const char *key, int64_t value)
{
    json_key(json, key);
    json_integer(json, value);
}

void json_number_member(struct json *json, const char *key, double value)
{
    json_key(json, key);
    json_number(json, value);
}

void json_bool_member(struct json *json, const char *key, bool value)
{
    json_key(json, key);
    json_bool(json, value);
}
