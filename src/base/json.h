// Writes JSON as it goes, and places the commas. Any bytes give valid JSON: text that is not UTF-8 is replaced, and a
// number that is not finite is null.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

struct json {
    struct buffer *out;
    bool needs_comma;
};

// `bracket` is one of { } [ ].
void json_open(struct json *json, char bracket);
void json_close(struct json *json, char bracket);
void json_key(struct json *json, const char *key);

// Starts a new line before the next key or value.
void json_break(struct json *json);

void json_string(struct json *json, const char *text);
void json_string_sized(struct json *json, const char *text, size_t size);
void json_integer(struct json *json, int64_t value);
void json_unsigned(struct json *json, uint64_t value);
void json_number(struct json *json, double value); // reads back exactly
void json_bool(struct json *json, bool value);

// A key with its value. A `text` of NULL is null.
void json_text_member(struct json *json, const char *key, const char *text);
void json_integer_member(struct json *json, const char *key, int64_t value);
void json_number_member(struct json *json, const char *key, double value);
void json_bool_member(struct json *json, const char *key, bool value);

// Text that is JSON already, such as "null".
void json_raw(struct json *json, const char *text);
