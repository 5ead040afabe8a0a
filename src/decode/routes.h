// Routes from paths: /users/{name} from /users/ann. No event holds the template that the app gave.
#pragma once
#include "base/buffer.h"

// By the values that routing took from the path, as DiagnosticSource spells them: `[name, ann],[order, 7]`.
void route_put_known(const char *escaped_path, const char *values, struct buffer *out);

// Without them: each segment that looks like an id becomes {id}. It stops at a query string.
void route_put_guessed(const char *path, struct buffer *out);
