// A stack view's weight, broken down by something other than its stacks: by type, by lock, by call site, by thread.
//
// A row is one or two texts, with its share, its weight and its count. A zeroed breakdown is empty and ready.
#pragma once
#include "analysis/stack_view.h"
#include "analysis/tally.h"

struct breakdown {
    struct interner texts;
    struct tally tally; // by the pair of ids
};

void breakdown_deinit(struct breakdown *breakdown);

// `second` may be empty.
void breakdown_add(struct breakdown *breakdown, const char *first, const char *second, const struct profile_row *row);

struct breakdown_layout {
    const char *name, *title;    // of the table
    struct column first, second; // `second` has no key if there is none
};

// The weight's column is `time_ms` with `count` beside it, or `bytes`, or `count` alone, as the profile's unit says.
struct table *breakdown_add_table(struct breakdown *breakdown, const struct profile *profile,
                                  const struct breakdown_layout *layout, struct report *report);

// The innermost method of the user's in `stack`, and the one that it called there. If it has no such frame, its leaf
// and nothing.
void breakdown_put_site(const struct profile *profile, uint32_t stack, struct buffer *site, struct buffer *called);

// `threads`: by id, with names.
void breakdown_add_threads(const struct stack_view *view, struct report *report);
