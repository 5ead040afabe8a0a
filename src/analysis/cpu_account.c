#include "analysis/cpu_account.h"

#include "base/text.h"
#include "decode/thread_samples.h"
#include "model/framework.h"
#include "model/own_samples.h"

enum category { YOUR_CODE, FRAMEWORK, GC, JIT, NATIVE, KERNEL, UNKNOWN, CATEGORY_COUNT };

static const char *const category_names[] = {
    [YOUR_CODE] = "your code", [FRAMEWORK] = "framework", [GC] = "GC",           [JIT] = "JIT",
    [NATIVE] = "other native", [KERNEL] = "kernel",       [UNKNOWN] = "unknown",
};

// Native code and the kernel work for the JIT if that called them. The GC's label is always the leaf.
static enum category categorise(struct method leaf, enum category callers)
{
    if (leaf.kind == METHOD_MANAGED)
        return method_is_users(leaf) ? YOUR_CODE : FRAMEWORK;
    if (leaf.kind != METHOD_NATIVE)
        return UNKNOWN;
    if (method_is_label(leaf, OWN_FRAME_GC))
        return GC;
    if (callers == JIT || method_is_label(leaf, OWN_FRAME_JIT) || text_equal(leaf.module, "libclrjit.so"))
        return JIT;
    if (method_is_label(leaf, OWN_FRAME_STUB))
        return FRAMEWORK;
    return text_equal(leaf.module, OWN_FRAME_KERNEL.module) ? KERNEL : NATIVE;
}

void cpu_account_add_categories(const struct profile *profile, struct report *report)
{
    static const struct column columns[] = {{"percent", "Share", UNIT_PERCENT, ROLE_RATIO},
                                            {"total", "", UNIT_MS, ROLE_ADDITIVE, "samples"},
                                            {"samples", NULL, UNIT_COUNT, ROLE_ADDITIVE},
                                            {"category", "Kind of work", UNIT_TEXT, ROLE_KEY}};
    AUTO_FREE uint8_t *by_stack = xcalloc(stack_table_limit(&profile->stacks), sizeof *by_stack);
    by_stack[0] = UNKNOWN;
    for (uint32_t stack = 1; stack < stack_table_limit(&profile->stacks); stack++) {
        struct stack_node node = stack_table_node(&profile->stacks, stack);
        by_stack[stack] = categorise(method_table_get(&profile->methods, node.frame), by_stack[node.caller]);
    }
    struct profile_row sums[CATEGORY_COUNT] = {0};
    array_each (row, &profile->rows) {
        sums[by_stack[row->stack]].weight += row->weight;
        sums[by_stack[row->stack]].count += row->count;
    }
    struct table *table = report_add_table(report, "categories", "What it went on", columns, COUNT_OF(columns));
    for (size_t i = 0; i < CATEGORY_COUNT; i++)
        if (sums[i].weight > 0)
            TABLE_ADD(table, value_percent(sums[i].weight, profile->total), value_number(sums[i].weight),
                      value_integer((int64_t)sums[i].count), value_text(category_names[i]));
    table_sort(table, 1);
}

static void warn_of_kernel(const struct stack_view *view, const char *note, struct report *report)
{
    enum { NOTABLE_PERCENT = 5 };
    double unseen_ms = 0;
    array_each (row, &view->gathered.rows)
        if (row->stack && !row->count && !stack_table_node(&view->trace->stacks, row->stack).caller)
            unseen_ms += row->weight;
    if (*note && unseen_ms > view->gathered.total * NOTABLE_PERCENT / 100)
        report_warn(report, "kernel-unsampled",
                    "time in the kernel (%.0f%%) comes from the threads' accounts, and has no stacks: %s",
                    100 * unseen_ms / view->gathered.total, note);
}

static void warn_of_bursts(enum cpu_source source, const char *note, struct report *report)
{
    report_warn(report, source == CPU_FROM_ACCOUNTS ? "cpu-weighted" : "cpu-estimated",
                "%s. Those fall on safe points and see no native code, so a short method's time may go to its caller, "
                "and shares within a thread are rough%s%s",
                source == CPU_FROM_ACCOUNTS
                    ? "each thread's CPU time is exact, and is shared among methods by the runtime's samples"
                    : "CPU time is estimated from bursts of the runtime's samples, by leaving out known waits",
                *note ? ". The kernel did not sample: " : "", note);
}

static void warn_of_estimate(const struct trace *trace, struct report *report)
{
    report_warn(report, "cpu-estimated",
                "CPU time is estimated from the runtime's samples, by leaving out threads in known waits. A thread "
                "that is blocked elsewhere, or queues for a core, counts as running. Samples fall on safe points, "
                "so a short method's time may go to its caller%s",
                runtime_hides_waits(trace->recording.library_version)
                    ? ". On this runtime, native code that your own methods call directly counts as a wait"
                    : "");
}

void cpu_account_add_source(const struct stack_view *view, enum cpu_source source, struct report *report)
{
    const struct trace *trace = view->trace;
    const char *note =
        trace->recording.has_begun && source == cpu_samples_source(trace) ? trace->recording.sampler_note : "";
    report_add_field(report, "source", "Source", UNIT_TEXT, value_text(cpu_source_name(source)));
    if (!view->offered_count || trace->imported.is_foreign)
        return;
    if (source == CPU_FROM_KERNEL)
        warn_of_kernel(view, note, report);
    else if (source == CPU_FROM_THREAD_SAMPLES)
        warn_of_estimate(trace, report);
    else
        warn_of_bursts(source, note, report);
}
