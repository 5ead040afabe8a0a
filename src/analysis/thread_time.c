// The views `cpu` and `wall`: where threads run, and where they are whether they run or not.
#include "analysis/thread_time.h"

#include "analysis/cpu_account.h"
#include "analysis/running.h"
#include "decode/imported.h"
#include "decode/layouts.h"
#include "decode/thread_samples.h"
#include "decode/waits.h"
#include "model/framework.h"

struct picking {
    struct stack_view *view;
    bool drops_waits;
    struct thread_time time;
    const double *managed_lead; // by the trace's stack: time in managed code less time outside. NULL if not needed
};

static struct stack_view *start_with(void (*listen)(struct trace *trace, struct sample_sink sink), struct trace *trace,
                                     const struct view_options *options)
{
    struct stack_view *view = stack_view_create(trace, options, UNIT_MS, 0);
    view->gathered.is_sampled = true;
    listen(trace, stack_view_sink(view));
    imported_listen_for_time(trace, stack_view_sink(view));
    return view;
}

static void *start_cpu(struct trace *trace, const struct view_options *options)
{
    return start_with(cpu_samples_listen, trace, options);
}

static void *start_wall(struct trace *trace, const struct view_options *options)
{
    struct stack_view *view = start_with(thread_samples_listen, trace, options);
    if (!options->is_export) {
        view->companion = stack_view_create(trace, options, UNIT_MS, 0);
        cpu_samples_listen_to_ours(trace, stack_view_sink(view->companion));
    }
    return view;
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
    uint32_t kind = profile_facets(&view->gathered, row).kind;
    enum cpu_source source = cpu_source_of_kind(kind);
    bool may_wait = source == CPU_FROM_THREAD_SAMPLES; // our own samples have been through all this
    while (may_wait && stack && method_is_safe_point(namer_leaf(namer, stack)))
        stack = stack_table_node(&view->trace->stacks, stack).caller;
    bool waits = may_wait && (kind == SAMPLE_WAITING || is_waiting(picking, namer, stack));
    picking->time.source = MAX_OF(picking->time.source, source);
    picking->time.waiting_ms += waits ? row->weight : 0;
    if (waits && picking->drops_waits)
        return STACK_DROPPED;

    stack = namer_stack(namer, stack);
    if (!view->options->marks_leaves || view->trace->imported.is_foreign)
        return stack;
    struct method leaf = MARKER_METHOD(waits ? "UNMANAGED_CODE_TIME" : "CPU_TIME");
    return stack_table_push(&view->profile.stacks, stack, method_table_add(&view->profile.methods, leaf));
}

struct thread_time thread_time_name(struct stack_view *view, const char *name, bool drops_waits)
{
    AUTO_FREE double *managed_lead = xcalloc(stack_table_limit(&view->trace->stacks), sizeof *managed_lead);
    array_each (row, &view->gathered.rows)
        managed_lead[row->stack] +=
            profile_facets(&view->gathered, row).kind == SAMPLE_WAS_MANAGED ? row->weight : -row->weight;
    struct picking picking = {view,
                              drops_waits,
                              {.source = cpu_samples_source(view->trace)},
                              runtime_hides_waits(view->trace->recording.library_version) ? managed_lead : NULL};
    stack_view_name(view, name, pick, &picking);
    return picking.time;
}

static void explain_absence(const struct stack_view *view, const char *profile, bool was_on, struct report *report)
{
    if (view->offered_count && view->trace->imported.is_foreign)
        report_warn(
            report, "imported",
            "these are another profiler's stacks, as it weighed them. The file does not say whether that is CPU time");
    if (view->offered_count)
        return;
    if (was_on || recording_covers(&view->trace->recording, SAMPLER_PROVIDER, 0, 0) == COVERAGE_ON)
        report_warn(report, "no-samples", "the sampler was on, but %s",
                    was_on ? "the process used next to no CPU time" : "the recording ended before it took a sample");
    else
        report_warn(report, WARNING_NOT_RECORDED,
                    "this trace holds no thread samples. Record them with `clrlens trace collect --profile %s`",
                    profile);
}

static struct report *finish_cpu(void *state)
{
    struct stack_view *view = state;
    struct thread_time time = thread_time_name(view, "cpu", true);
    const struct stack_filters *filters = &view->options->filters;
    bool has_true_leaves = time.source < CPU_FROM_BURSTS && !filters->my_code && !filters->fold.count;
    struct report *report = stack_view_report(view, "CPU", "CPU time");
    cpu_account_add_source(view, time.source, report);
    if (time.source == CPU_FROM_THREAD_SAMPLES)
        report_add_field(report, "waiting_ms", "Waiting, left out", UNIT_MS, value_number(time.waiting_ms));
    explain_absence(view, "cpu-sampling", time.source != CPU_FROM_THREAD_SAMPLES, report);
    stack_view_add_methods(view, report, "Hot methods");
    if (has_true_leaves && !view->options->is_export)
        cpu_account_add_categories(&view->profile, report);
    return report;
}

static void split_by_running(struct stack_view *cpu, struct report *wall)
{
    struct table *methods = report_find_table(wall, "methods");
    if (!methods || !methods->row_count || !cpu->offered_count)
        return;
    AUTO(report) struct report *report = finish_cpu(cpu);
    running_add_columns(methods, report_find_table(report, "methods"));
}

static struct report *finish_wall(void *state)
{
    struct stack_view *view = state;
    struct thread_time time = thread_time_name(view, "wall", false);
    struct report *report =
        stack_view_report(view, "Wall time of every managed thread, running or waiting", "Thread time");
    report_add_field(report, "waiting_ms", "In known waits", UNIT_MS, value_number(time.waiting_ms));
    explain_absence(view, "wall", false, report);
    stack_view_add_methods(view, report, "Where threads spend their time");
    if (view->companion)
        split_by_running(view->companion, report);
    return report;
}

static struct report *finish_as_recorded(void *state)
{
    struct stack_view *view = state;
    if (recording_has_profile(&view->trace->recording, "cpu-sampling") || trace_count(view->trace, EVENT_CPU_SAMPLE) ||
        trace_count(view->trace, EVENT_UNIVERSAL_CPU))
        return finish_cpu(view);
    struct report *report = finish_wall(view);
    if (view->gathered.count && !view->trace->imported.is_foreign)
        report_warn(report, "includes-waiting",
                    "this is the time of every thread, asleep or not, as in Microsoft's tools. For CPU time, use the "
                    "`cpu` view of `clrlens report`");
    return report;
}

const struct view cpu_view = {
    "cpu", "where CPU time goes", VIEW_STACKS, start_cpu, finish_cpu, .destroy = stack_view_destroy,
};

const struct view wall_view = {
    "wall",      "where threads spend their time, running or waiting",
    VIEW_STACKS, start_wall,
    finish_wall, .destroy = stack_view_destroy,
};

const struct view samples_view = {
    "samples", NULL, VIEW_STACKS, start_cpu, finish_as_recorded, .destroy = stack_view_destroy,
};
