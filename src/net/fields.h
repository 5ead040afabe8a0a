// A short list of named texts: headers, a query's parameters, an object's metadata. A zeroed list is empty and ready.
#pragma once
#include "base/array.h"
#include "base/buffer.h"

struct field_pair {
    char *name, *value;
};

struct fields {
    ARRAY(struct field_pair) pairs;
};

void fields_deinit(struct fields *fields);
void fields_add(struct fields *fields, const char *name, const char *format, ...) PRINTF(3, 4);

// `from` may be NULL.
void fields_add_all(struct fields *fields, const struct fields *from);

// The first value of that name, in any letter case, or NULL.
const char *fields_get(const struct fields *fields, const char *name);

// Writes `name: value` lines. Whatever is not printable ASCII becomes `_`, so no text can start a header of its own.
void fields_put_headers(struct buffer *out, const struct fields *fields);
