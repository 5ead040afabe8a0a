// What the text of a setting means. Each returns false if it means nothing.
#pragma once
#include <stdbool.h>
#include <stdint.h>

bool value_parse_bool(const char *text, bool *out);
bool value_parse_integer(const char *text, int64_t *out);
bool value_parse_number(const char *text, double *out);

// A bare number counts days, as in a TimeSpan.
bool value_parse_duration(const char *text, int64_t *out_ns);

bool value_parse_choice(const char *text, const char *const *choices, bool by_index_too, int *out);
