// Makes one named profile from another: with fewer stacks, fewer frames, or frames that stand for groups.
#pragma once
#include "base/pattern.h"
#include "decode/recording.h"
#include "model/profile.h"

struct pattern_list {
    struct pattern **items;
    size_t count, capacity;
};

enum grouping { GROUP_METHOD, GROUP_TYPE, GROUP_NAMESPACE, GROUP_MODULE, GROUP_THREAD, GROUP_ACTIVITY };

struct stack_filters {
    struct pattern_list focus;  // a stack stays if it has a frame for each of these,
    struct pattern_list ignore; // and for none of these
    struct pattern_list fold;   // such frames are charged to their callers,
    bool my_code;               // and so are all that are not the user's
    struct pattern *callers, *callees;
    enum grouping group_by;
};

void stack_filters_deinit(struct stack_filters *filters);

// Whether stack_filter_apply has anything to do.
bool stack_filters_are_set(const struct stack_filters *filters);

// `to` is empty. Returns, by stack of `from`, the stack in `to` or STACK_DROPPED; the caller frees that. A pattern that
// matches nothing is a warning in `notes`.
uint32_t *stack_filter_apply(const struct stack_filters *filters, const struct profile *from, struct profile *to,
                             struct report *notes);

// A frame becomes its type, namespace or module. A thread or an activity becomes the root of its stacks, or, unless
// `keeps_frames`, all of them.
void stack_filter_group(enum grouping grouping, bool keeps_frames, const struct recording *recording,
                        const struct profile *from, struct profile *to);

// Stacks start at their outermost frame in `matches`, a flag for each method. With `upwards`, they start at the
// innermost and go on to its callers.
void stack_filter_reroot(const bool *matches, bool upwards, const struct profile *from, struct profile *to);
