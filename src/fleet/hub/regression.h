// Decides which methods have become more costly, from the shares (fleet/hub/shares.h) of a profile and of those before
// it. docs/hub.md gives the rule in words.
#pragma once
#include "base/array.h"
#include "base/json_tree.h"

struct regression {
    const char *measure;  // "cpu" or "alloc"
    const char *method;   // borrowed from the shares
    double before, after; // from 0 to 1
    double growth;        // of its weight per second, as a factor; infinite if it is new
};

struct regression_list {
    struct regression *items;
    size_t count, capacity;
};

// `earlier[0]` is what `shares` is compared with, and any others tell how far a method swings by itself. Adds to `out`,
// largest first. Returns false if the two have no measure in common with enough samples from one source.
bool regression_find(const struct json_node *shares, const struct json_node *const *earlier, size_t earlier_count,
                     struct regression_list *out);
