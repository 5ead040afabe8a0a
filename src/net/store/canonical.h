// What the signatures of S3 and Azure have in common: both sides must spell a request alike.
#pragma once
#include "net/fields.h"

// Sorts by name.
void canonical_sort(struct fields *fields);

// `a=1&b=2`, encoded.
void canonical_put_query(struct buffer *out, const struct fields *query);

// Adds a header whose name is `prefix` and `name`, changed as needed to arrive exactly as it is signed.
void canonical_add_header(struct fields *headers, const char *prefix, const char *name, const char *value);

// Adds as much of `metadata` as a store takes, with names that are identifiers.
void canonical_add_metadata(struct fields *headers, const char *prefix, const struct fields *metadata);
