// The view `waits`: time blocked on wait handles and tasks. .NET 9 and later measure each wait. For older runtimes it
// is estimated from thread samples.
#include "decode/waits.h"
#include "analysis/breakdown.h"
#include "base/text.h"
#include "decode/blocking.h"
#include "decode/keywords.h"
#include "decode/layouts.h"
#include "decode/thread_samples.h"
#include "model/framework.h"

struct picking {
    struct stack_view *view;
    bool is_measured;
    double idle_ms;
};

static void *start(struct trace *trace, const struct view_options *options)
{
    struct stack_view *view = stack_view_create(trace, options, UNIT_MS, PROFILE_BY_THREAD);
    view->source = wait_handles_listen(trace, stack_view_sink(view));
    thread_samples_listen(trace, stack_view_sink(view));
    return view;
}

static bool is_reporting(struct method method)
{
    return text_ends_with(method.type, "NativeRuntimeEventSource") || method_is_stub(method);
}

// Sleeping and reading are known waits too, but not for anything that another thread does.
static bool is_wait_for_signal(struct method method)
{
    return method_is_wait(method) && text_starts_with(method.type, "System.Threading.") &&
           !text_equal(method.type, "System.Threading.Thread") && !strstr(method.name, "Enter");
}

// The runtime's own threads wait for work all day. A pool thread is not one of them once it runs a work item.
static bool is_housekeeping(const struct profile *profile, uint32_t stack)
{
    for (; stack; stack = stack_table_node(&profile->stacks, stack).caller) {
        struct method method = method_table_get(&profile->methods, stack_table_node(&profile->stacks, stack).frame);
        if (method_is_users(method) || text_equal(method.type, "System.Threading.ThreadPoolWorkQueue") ||
            method.kind == METHOD_MARKER)
            return false;
    }
    return true;
}

static uint32_t pick(void *context, struct namer *namer, const struct profile_row *row)
{
    struct picking *picking = context;
    uint32_t stack = namer_trim(namer, row->stack, is_reporting);
    if ((profile_facets(&picking->view->gathered, row).kind == WAIT_MEASURED) != picking->is_measured)
        return STACK_DROPPED;
    if (!picking->is_measured && !(stack && is_wait_for_signal(namer_leaf(namer, stack))))
        return STACK_DROPPED;
    stack = namer_stack(namer, stack);
    if (!is_housekeeping(&picking->view->profile, stack))
        return stack;
    picking->idle_ms += row->weight;
    return STACK_DROPPED;
}

// The outermost of the threading frames at the stack's end says what was waited for, unless one of them wanted a
// lock, as Task.Delay does for its timer.
static const char *kind_of_wait(const struct profile *profile, uint32_t stack)
{
    static const char *const kinds[][2] = {
        {"System.Threading.Tasks.", "task"},         {"System.Runtime.CompilerServices.TaskAwaiter", "task"},
        {"System.Threading.Semaphore", "semaphore"}, {"System.Threading.Lock", "lock"},
        {"System.Threading.ReaderWriter", "lock"},   {"System.Threading.ManualResetEvent", "event"},
        {"System.Threading.Countdown", "event"},     {"System.Threading.Monitor", "Monitor.Wait"},
        {"System.Threading.", "wait handle"}};
    const char *kind = "wait handle";
    for (; stack; stack = stack_table_node(&profile->stacks, stack).caller) {
        struct method method = method_table_get(&profile->methods, stack_table_node(&profile->stacks, stack).frame);
        size_t i = 0;
        while (i < COUNT_OF(kinds) && !text_starts_with(method.type, kinds[i][0]))
            i++;
        if (i == COUNT_OF(kinds))
            break;
        if (strstr(method.name, "Enter"))
            return "lock";
        kind = kinds[i][1];
    }
    return kind;
}

static void add_breakdowns(const struct profile *profile, struct report *report)
{
    static const struct breakdown_layout by_site = {"sites",
                                                    "Who waits",
                                                    {"name", "In your code", UNIT_TEXT, ROLE_KEY},
                                                    {"through", "Through", UNIT_TEXT, ROLE_KEY}};
    static const struct breakdown_layout by_kind = {"kinds", "For what", {"name", "Kind", UNIT_TEXT, ROLE_KEY}};
    SCOPED(breakdown) struct breakdown sites = {0}, kinds = {0};
    SCOPED(buffer) struct buffer site = {0}, called = {0};
    array_each (row, &profile->rows) {
        breakdown_put_site(profile, row->stack, &site, &called);
        breakdown_add(&sites, buffer_text(&site), buffer_text(&called), row);
        breakdown_add(&kinds, kind_of_wait(profile, row->stack), "", row);
    }
    breakdown_add_table(&sites, profile, &by_site, report);
    breakdown_add_table(&kinds, profile, &by_kind, report);
}

static void explain_source(const struct stack_view *view, bool is_measured, struct report *report)
{
    const struct blocking_totals *totals = view->source;
    if (!is_measured && view->offered_count)
        report_warn(report, "waits-estimated",
                    "this trace has no events for waits, which need .NET 9, so they are estimated from thread samples. "
                    "Their number is not known");
    else if (!view->offered_count)
        view_explain_absence(view->trace,
                             is_measured                   ? COVERAGE_ON
                             : view->trace->recording.tool ? COVERAGE_OFF
                                                           : COVERAGE_UNKNOWN,
                             "waits", "waits", report);
    else
        report_warn(
            report, "earlier-waits",
            "a wait that began before the recording has no event, and is not here. `--profile wall` shows those");
    report_add_field(report, "count", "Waits", UNIT_COUNT,
                     is_measured ? value_integer((int64_t)view->profile.count) : value_none());
    report_add_field(report, "unfinished", NULL, UNIT_COUNT, value_integer((int64_t)totals->unfinished));
    report_add_field(report, "source", NULL, UNIT_TEXT, value_text(is_measured ? "measured" : "estimated"));
}

static struct report *finish(void *state)
{
    struct stack_view *view = state;
    const struct recording *recording = &view->trace->recording;
    bool was_on = recording->library_version >= 9 &&
                  recording_covers(recording, RUNTIME_PROVIDER, KEYWORD_WAIT_HANDLE, LEVEL_VERBOSE) == COVERAGE_ON;
    struct picking picking = {view, was_on || trace_count(view->trace, EVENT_WAIT_START)};
    view->gathered.is_sampled = !picking.is_measured;
    stack_view_name(view, "waits", pick, &picking);
    struct report *report = stack_view_report(view, "Waits for tasks and wait handles", "Blocked");
    explain_source(view, picking.is_measured, report);
    report_add_field(report, "idle_ms", "Runtime's idle threads, left out", UNIT_MS, value_number(picking.idle_ms));
    stack_view_add_methods_if_asked(view, report);
    add_breakdowns(&view->profile, report);
    stack_view_add_methods_otherwise(view, report, NULL);
    breakdown_add_threads(view, report);
    return report;
}

const struct view waits_view = {
    "waits", "time blocked on tasks and wait handles", VIEW_STACKS, start, finish, .destroy = stack_view_destroy,
};
