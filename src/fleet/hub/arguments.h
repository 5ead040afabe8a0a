// Checks what a call says, in its query or its JSON. Each leaves `*out` alone if the thing is absent, unless it says
// otherwise. `what` names the thing in an error.
#pragma once
#include "fleet/hub/api.h"

struct error *argument_integer(const char *what, const char *text, int64_t min, int64_t max, int64_t *out);

// The query's `limit`, or its default.
struct error *argument_limit(const struct call *call, int64_t *out);

// An ISO time or date, or a duration back from now.
struct error *argument_time(const char *what, const char *text, int64_t *out_unix_ms);

// Members of the call's body. A text has at most `longest` characters, and is not empty.
struct error *argument_text(const struct call *call, const char *key, size_t longest, const char **out);
struct error *argument_number(const struct call *call, const char *key, double min, double max, double *out);
struct error *argument_whole(const struct call *call, const char *key, int64_t min, int64_t max, int64_t *out);

// The body's `name`, which is required.
struct error *argument_name(const struct call *call, const char **out);

// An object of texts, or NULL for none, as JSON that the caller frees. What is past the limits is refused if
// `is_strict`, and otherwise left out.
struct error *argument_labels(const struct json_node *labels, bool is_strict, char **out);

// The path's `id`, or 0 if that is no number.
int64_t argument_id(const struct call *call);
