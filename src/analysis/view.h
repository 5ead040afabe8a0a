// A view folds one input, such as the events of one pass over a trace, into a report. Each has a file of its own, and a
// row in NAMED_VIEWS.
#pragma once
#include "analysis/stack_filter.h"
#include "decode/trace.h"
#include "model/heap_graph.h"
#include "model/process_state.h"
#include "model/profile.h"
#include "model/reading.h"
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
    bool redact; // leave out arguments, query strings, SQL literals, messages and the contents of strings

    struct selection_request selection;
    struct name_list threads; // ids, or names in which * stands for any text
    struct pattern *activity; // or NULL
    const char *trace_id;     // likewise
    struct stack_filters filters;
    int64_t interval_ns; // a column for each window of this length; or 0

    // For the views of a heap.
    const char *type; // see heap_match_types
    const char *sort; // the column by which the rows will be shown
    int64_t min_size;
    int generation; // an enum heap_generation
    bool has_generation, pinned;

    // For a dump or a live process: see inspect/clr.h.
    const char *sysroot, *dac;
    bool retained, force;

    struct sql_store *store; // for `query`

    // For a page, and otherwise NULL: the view that it shows, or `overview`. Stacks then keep their threads and finer
    // times, and an overview's events are a sample of each kind.
    const struct view *page_of;

    // For exports.
    bool is_export;
    bool keeps_timeline;
    bool marks_leaves; // with dotnet-trace's CPU_TIME and UNMANAGED_CODE_TIME
};

// The options that only some views take.
enum view_feature {
    VIEW_STACKS = 1 << 0,
    VIEW_EVENT_FILTERS = 1 << 1,
    VIEW_TIME_RANGE = 1 << 2, // which VIEW_STACKS implies, as it does the next two
    VIEW_THREADS = 1 << 3,
    VIEW_ACTIVITIES = 1 << 4,
    VIEW_NEEDS_EVENT = 1 << 5, // --event or --provider must be given
    VIEW_TREE = 1 << 8,        // --tree and the exports, for a view of something other than call stacks
    VIEW_TYPE_FILTER = 1 << 9,
    VIEW_OBJECT_FILTERS = 1 << 10,
    VIEW_RETAINED = 1 << 11,
};

// What a view reads. Each kind has a row in view.c, its own `start` in a view, and a step in jobs/analyse.c.
enum input_kind { INPUT_TRACE, INPUT_HEAP, INPUT_COUNTERS, INPUT_STATE };

struct view {
    const char *name;
    const char *summary; // NULL for one that an earlier view of the same name speaks for
    unsigned features;   // of enum view_feature. With VIEW_STACKS, the state is a `struct stack_view`

    // Listens to `trace`, and returns the view's state. `trace` and `options` outlive that.
    void *(*start)(struct trace *trace, const struct view_options *options);
    // After the trace has finished. The report may borrow from the state.
    struct report *(*finish)(void *state);
    // Optional: a failure while the report's streamed rows were written or read.
    struct error *(*check)(void *state);
    void (*destroy)(void *state);

    enum input_kind reads; // views of different kinds may share a name
    // In place of `start`. The view may change the graph, which outlives its state.
    void *(*start_on_heap)(struct heap_graph *graph, const struct view_options *options);
    // In place of `start`. The sink's context is the view's state.
    struct reading_sink (*start_on_counters)(const struct view_options *options);
    // In place of `start`. The state has the parts that the view `needs`, and those of its `wishes` that come cheaply.
    void *(*start_on_state)(const struct process_state *state, const struct view_options *options);
    unsigned needs, wishes; // of enum state_part
    // With VIEW_TREE: the tree for an export, after `finish` with the option `tree`.
    const struct profile *(*profile)(void *state);
};

// Those that a user may name, in the order of the help.
#define NAMED_VIEWS(ROW)      \
    ROW(info_view)            \
    ROW(cpu_view)             \
    ROW(wall_view)            \
    ROW(gc_view)              \
    ROW(alloc_view)           \
    ROW(contention_view)      \
    ROW(waits_view)           \
    ROW(exceptions_view)      \
    ROW(stacks_view)          \
    ROW(jit_view)             \
    ROW(startup_view)         \
    ROW(threadpool_view)      \
    ROW(requests_view)        \
    ROW(database_view)        \
    ROW(events_view)          \
    ROW(trigger_threads_view) \
    ROW(memory_view)          \
    ROW(counters_view)        \
    ROW(counter_file_view)    \
    ROW(heap_types_view)      \
    ROW(heap_objects_view)    \
    ROW(heap_roots_view)      \
    ROW(heap_leaks_view)      \
    ROW(state_threads_view)   \
    ROW(state_locks_view)     \
    ROW(state_async_view)

#define DECLARE_VIEW(name) extern const struct view name;
NAMED_VIEWS(DECLARE_VIEW)

// The same. Ends in NULL.
extern const struct view *const named_views[];

extern const struct view heap_overview, state_overview, state_census_view;

// All that a trace holds, briefly. For any other input, view_for_input makes this that kind's overview.
extern const struct view overview;

// What `diff` compares unless told. view_for_input makes it `cpu` for a trace, and so on.
extern const struct view main_view;

// `gc` and `alloc`, in full.
extern const struct view gc_and_alloc_view;

// Thread samples as their recording meant them: `cpu` if clrlens recorded them for that, and otherwise `wall`, as in
// Microsoft's tools.
extern const struct view samples_view;

struct error *view_find(const char *name, const struct view **out);

// Whether it, or a view of its name, reads this kind.
bool view_fits(const struct view *asked, enum input_kind kind);

// What `asked` means for an input of `kind`: itself, or that kind's view of the same name. `input_name` is for the
// error.
struct error *view_for_input(const struct view *asked, enum input_kind kind, const char *input_name,
                             const struct view **out);

// For a view that found none of `what`. If they were being recorded, none happened, and that needs no warning.
// Otherwise it gets WARNING_NOT_RECORDED, with the profile that records them.
void view_explain_absence(const struct trace *trace, enum coverage coverage, const char *what, const char *profile,
                          struct report *report);

bool report_is_not_recorded(const struct report *report);

// Calls the view's `finish`. Where its events were not recorded, a figure of zero is not known, and becomes so.
struct report *view_finish(const struct view *view, void *state);

// Whether it comes from a heap that lacks objects or references, which makes the exit code 2.
bool report_is_incomplete(const struct report *report);

// Whether --thread lets `thread` through. Its name is known for certain only once the trace has finished.
bool view_selects_thread(const struct view_options *options, const struct trace *trace, uint64_t thread);

// Says that --thread matched none of `threads`, the keys of a map.
void view_warn_of_threads(const struct view_options *options, const struct trace *trace, const struct map *threads,
                          struct report *report);
