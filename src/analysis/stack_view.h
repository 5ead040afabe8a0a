// What all views of call stacks share: gathering samples, naming them, and saying how far the stacks can be trusted.
#pragma once
#include "analysis/naming.h"
#include "analysis/view.h"
#include "model/timeline.h"

struct stack_view {
    struct trace *trace;
    const struct view_options *options;
    struct profile gathered; // by the trace's stacks, until stack_view_name
    struct profile profile;  // named and filtered
    uint64_t offered_count;  // samples of the whole recording, selected or not
    double unfiltered_total;
    uint64_t unfiltered_count;
    struct report *notes;                // warnings about the filters
    struct activity_samples *activities; // NULL unless an option asks for them
    const void *source;                  // for the view's own use: what its decoder knows beyond the samples
    struct timeline timeline;
    bool has_timeline;
    struct stack_view *companion; // owned, or NULL: other samples, which the report sets beside these
};

// Samples for the view go to stack_view_sink. `keys` is of enum profile_key.
struct stack_view *stack_view_create(struct trace *trace, const struct view_options *options, enum unit unit,
                                     unsigned keys);
void stack_view_destroy(void *state);
struct sample_sink stack_view_sink(struct stack_view *view);

// Decides what becomes of a gathered row, whose stack is one of the trace's: returns a stack of the named profile, as a
// rule from namer_stack, or STACK_DROPPED.
typedef uint32_t stack_picker(void *context, struct namer *namer, const struct profile_row *row);

// Fills `view->profile`. Without `pick`, every row stays as it is.
void stack_view_name(struct stack_view *view, const char *name, stack_picker *pick, void *context);

// Starts the report: the total, and the warnings for cut stacks and unnamed frames.
struct report *stack_view_report(const struct stack_view *view, const char *title, const char *total_title);

// Adds the table `methods`, grouped as asked; before it `callers`, `callees` and `tree`, if asked; and `over_time`.
void stack_view_add_methods(const struct stack_view *view, struct report *report, const char *title);

// For a view with tables of its own, which go between these two calls. If the user asked for a tree, groups, neighbours
// or windows, those come first; otherwise the methods come last.
void stack_view_add_methods_if_asked(const struct stack_view *view, struct report *report);
void stack_view_add_methods_otherwise(const struct stack_view *view, struct report *report, const char *title);
