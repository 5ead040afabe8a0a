// The slowest few of any number of operations. A zeroed list with `limit` set is empty and ready.
#pragma once
#include "base/array.h"
#include "model/operation.h"
#include "model/report.h"

struct slow_operation {
    struct operation operation; // without its parent, and with the trace id that it has from there
    const char *within;         // the name of its root, or NULL if it is its own
};

struct slowest {
    size_t limit;
    ARRAY(struct slow_operation) kept;
    int64_t bar_ns; // an operation has to be slower to be kept
    uint64_t offered;
};

// For a table of `row_limit` rows.
struct slowest slowest_for(size_t row_limit);
void slowest_deinit(struct slowest *slowest);

// Borrows `within` and the operation's name, source and database.
void slowest_offer(struct slowest *slowest, const struct operation *operation, const char *within);

// Leaves at most `limit` in `kept`, slowest first.
void slowest_settle(struct slowest *slowest);

// Text, or none for "".
static inline struct value value_if_said(const char *text)
{
    return value_text(text && *text ? text : NULL);
}
