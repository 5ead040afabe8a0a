// The views `cpu` and `wall`: the same samples, without and with the threads that wait.
#include "analysis/stack_view.h"
#include "decode/imported.h"
#include "decode/layouts.h"
#include "decode/thread_samples.h"
#include "decode/waits.h"
#include "model/framework.h"

struct picking {
    struct stack_view *view;
    bool drops_waits;
    double waiting_ms;
    const double *managed_lead; // by the trace's stack: time in managed code less time outside. NULL if not needed
};

static void *start(struct trace *trace, const struct view_options *options)
{
    struct stack_view *view = stack_view_create(trace, options, UNIT_MS, 0);
    view->gathered.is_sampled = true;
    thread_samples_listen(trace, stack_view_sink(view));
    imported_listen_for_time(trace, stack_view_sink(view));
    return view;
}

// Before .NET 6, sleeping and locking have no frame of their own: the thread seems to stand in the caller.
static bool hides_waits(const struct trace *trace)
{
    return trace->recording.library_version && trace->recording.library_version < 6;
}

static bool is_waiting(const struct picking *picking, const struct namer *namer, uint32_t stack)
{
    if (stack && picking->managed_lead && picking->managed_lead[stack] < 0 && method_is_users(namer_leaf(namer, stack)))
        return true;
    if (stack && method_is_stub(namer_leaf(namer, stack)))
        stack = stack_table_node(&picking->view->trace->stacks, stack).caller;
    return stack && method_is_wait(namer_leaf(namer, stack));
}

static uint32_t pick(void *context, struct namer *namer, const struct profile_row *row)
{
    struct picking *picking = context;
    struct stack_view *view = picking->view;
    uint32_t stack = row->stack;
    while (stack && method_is_safe_point(namer_leaf(namer, stack)))
        stack = stack_table_node(&view->trace->stacks, stack).caller;
    bool waits = profile_facets(&view->gathered, row).kind == SAMPLE_WAITING || is_waiting(picking, namer, stack);
    picking->waiting_ms += waits ? row->weight : 0;
    if (waits && picking->drops_waits)
        return STACK_DROPPED;

    stack = namer_stack(namer, stack);
    if (!view->options->marks_leaves || view->trace->imported.is_foreign)
        return stack;
    struct method leaf = MARKER_METHOD(waits ? "UNMANAGED_CODE_TIME" : "CPU_TIME");
    return stack_table_push(&view->profile.stacks, stack, method_table_add(&view->profile.methods, leaf));
}

// Returns the milliseconds in known waits.
static double name_samples(struct stack_view *view, const char *name, bool drops_waits)
{
    AUTO_FREE double *managed_lead = xcalloc(stack_table_limit(&view->trace->stacks), sizeof *managed_lead);
    array_each (row, &view->gathered.rows)
        managed_lead[row->stack] +=
            profile_facets(&view->gathered, row).kind == SAMPLE_WAS_MANAGED ? row->weight : -row->weight;
    struct picking picking = {view, drops_waits, .managed_lead = hides_waits(view->trace) ? managed_lead : NULL};
    stack_view_name(view, name, pick, &picking);
    return picking.waiting_ms;
}

// Returns whether there are samples of the runtime's.
static bool explain_absence(const struct stack_view *view, const char *profile, struct report *report)
{
    if (view->offered_count && view->trace->imported.is_foreign) {
        report_warn(
            report, "imported",
            "these are another profiler's stacks, as it weighed them. The file does not say whether that is CPU time");
        return false;
    }
    if (view->offered_count)
        return true;
    if (recording_covers(&view->trace->recording, SAMPLER_PROVIDER, 0, 0) == COVERAGE_ON)
        report_warn(report, "no-samples", "the sampler was on, but the recording ended before it took a sample");
    else
        report_warn(report, WARNING_NOT_RECORDED,
                    "this trace holds no thread samples. Record them with `clrlens trace collect --profile %s`",
                    profile);
    return false;
}

static struct report *finish_cpu(void *state)
{
    struct stack_view *view = state;
    double waiting_ms = name_samples(view, "cpu", true);
    struct report *report = stack_view_report(view, "CPU", "CPU time");
    report_add_field(report, "source", "Source", UNIT_TEXT, value_text("estimated"));
    report_add_field(report, "waiting_ms", "Waiting, left out", UNIT_MS, value_number(waiting_ms));
    if (explain_absence(view, "cpu-sampling", report))
        report_warn(report, "cpu-estimated",
                    "CPU time is estimated from the runtime's samples, by leaving out threads in known waits. A thread "
                    "that is blocked elsewhere, or queues for a core, counts as running. Samples fall on safe points, "
                    "so a short method's time may go to its caller%s",
                    hides_waits(view->trace)
                        ? ". On this runtime, native code that your own methods call directly counts as a wait"
                        : "");
    stack_view_add_methods(view, report, "Hot methods");
    return report;
}

static struct report *finish_wall(void *state)
{
    struct stack_view *view = state;
    double waiting_ms = name_samples(view, "wall", false);
    struct report *report =
        stack_view_report(view, "Wall time of every managed thread, running or waiting", "Thread time");
    report_add_field(report, "waiting_ms", "In known waits", UNIT_MS, value_number(waiting_ms));
    explain_absence(view, "wall", report);
    stack_view_add_methods(view, report, "Where threads spend their time");
    return report;
}

static struct report *finish_as_recorded(void *state)
{
    struct stack_view *view = state;
    if (recording_has_profile(&view->trace->recording, "cpu-sampling"))
        return finish_cpu(view);
    struct report *report = finish_wall(view);
    if (view->gathered.count && !view->trace->imported.is_foreign)
        report_warn(report, "includes-waiting",
                    "this is the time of every thread, asleep or not, as in Microsoft's tools. For CPU time, use the "
                    "`cpu` view of `clrlens report`");
    return report;
}

const struct view cpu_view = {
    "cpu", "where CPU time goes", VIEW_STACKS, start, finish_cpu, .destroy = stack_view_destroy,
};

const struct view wall_view = {
    "wall",      "where threads spend their time, running or waiting",
    VIEW_STACKS, start,
    finish_wall, .destroy = stack_view_destroy,
};

const struct view samples_view = {
    "samples", NULL, VIEW_STACKS, start, finish_as_recorded, .destroy = stack_view_destroy,
};
