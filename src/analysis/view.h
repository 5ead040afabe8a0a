// A view folds the events of one pass into a report. Each has a file of its own, and a row in view.c.
#pragma once
#include "decode/trace.h"
#include "model/report.h"

// A view that lacks its events says so with this code, and names the profile that records them.
#define WARNING_NOT_RECORDED "not-recorded"

struct name_list {
    const char *const *items;
    size_t count;
};

struct view_options {
    size_t row_limit; // how many rows will be shown, or SIZE_MAX: a tree is pruned to this, a long list stops at it
    bool brief;       // as a section of an overview: only the main tables
    bool raw_names;   // as the runtime spells them, not as C# does
    bool tree;
    struct name_list providers, events; // filters of the `events` view

    // For exports.
    bool keeps_timeline;
    bool marks_leaves; // with dotnet-trace's CPU_TIME and UNMANAGED_CODE_TIME
};

// The options that only some views take.
enum view_feature { VIEW_STACKS = 1 << 0, VIEW_EVENT_FILTERS = 1 << 1 };

struct view {
    const char *name;
    const char *summary;
    unsigned features; // of enum view_feature. With VIEW_STACKS, the state is a `struct stack_view`

    // Listens to `trace`, and returns the view's state. `trace` and `options` outlive that.
    void *(*start)(struct trace *trace, const struct view_options *options);
    // After the trace has finished. The report may borrow from the state.
    struct report *(*finish)(void *state);
    // Optional: a failure while the report's streamed rows were written or read.
    struct error *(*check)(void *state);
    void (*destroy)(void *state);
};

extern const struct view info_view, cpu_view, wall_view, gc_view, alloc_view, events_view;

// Those that a user may name. Ends in NULL.
extern const struct view *const named_views[];

// All that a trace holds, briefly.
extern const struct view overview;

// `gc` and `alloc`, in full.
extern const struct view gc_and_alloc_view;

// Thread samples as their recording meant them: `cpu` if clrlens recorded them for that, and otherwise `wall`, as in
// Microsoft's tools.
extern const struct view samples_view;

struct error *view_find(const char *name, const struct view **out);

bool report_is_not_recorded(const struct report *report);
