// A user's regular expression: POSIX extended, with \d, and blind to the case of letters. It matches anywhere in a
// text.
#pragma once
#include <stdbool.h>

#include "base/error.h"

struct pattern;

// The error shows where `source` goes wrong.
struct error *pattern_create(const char *source, struct pattern **out);
void pattern_destroy(struct pattern *pattern);
DEFINE_AUTO(pattern)

bool pattern_matches(const struct pattern *pattern, const char *text);
const char *pattern_source(const struct pattern *pattern);
