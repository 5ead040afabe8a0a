// Gives operations the names that group them, within a fixed number of names. A zeroed set is empty and ready.
#pragma once
#include "base/buffer.h"
#include "base/interner.h"
#include "model/operation.h"

enum { OPERATION_NAME_LIMIT = 5000 }; // for each kind. Further ones are called OPERATION_NAME_OTHER
#define OPERATION_NAME_OTHER "[other]"

struct operation_names {
    struct interner names; // each begins with a byte for its kind
    size_t counts[OPERATION_KIND_COUNT];
    struct interner words;
    struct buffer scratch;
};

// What the events said beside `struct operation`. Either may be NULL.
struct name_parts {
    const char *title; // HTTP's method, or an activity's name
    const char *route_values;
};

void operation_names_deinit(struct operation_names *names);

// Sets `name` and `name_id`. The text lives as long as `names`.
void operation_names_give(struct operation_names *names, struct operation *operation, struct name_parts parts);

// A lasting copy of a word that many operations share, such as a source.
const char *operation_names_keep(struct operation_names *names, const char *word);
