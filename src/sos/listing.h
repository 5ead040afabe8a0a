// Objects as `dumpheap` shows them: a row for each as it comes, and then their sums by type, or by text for strings.
#pragma once
#include "base/interner.h"
#include "sos/session.h"

struct listing_style {
    bool only_sums;
    bool only_addresses;
    bool by_text;  // every object is a string
    bool by_count; // the order of the sums; else by size
};

struct listing_sum {
    const struct clr_type *type;
    uint32_t text; // in `texts`
    uint32_t order;
    uint64_t count, bytes;
};

// Starts zeroed, but for `shell` and `style`.
struct listing {
    struct shell *shell;
    struct listing_style style;
    ARRAY(struct listing_sum) sums;
    struct map places;          // by method table or text
    struct listing_sum *latest; // most objects are like the one before
    struct interner texts;
    struct buffer text;
    bool has_rows;
};

void listing_deinit(struct listing *listing);

void listing_add(struct listing *listing, const struct clr_object *object);

// Prints the sums. Returns whether there was any object.
bool listing_finish(struct listing *listing);
