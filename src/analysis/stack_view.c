#include "analysis/stack_view.h"

#include "analysis/stack_tables.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/layouts.h"

struct stack_view *stack_view_create(struct trace *trace, const struct view_options *options, enum unit unit,
                                     unsigned keys)
{
    struct stack_view *view = NEW(struct stack_view);
    view->trace = trace;
    view->options = options;
    view->gathered.unit = view->profile.unit = unit;
    view->gathered.keys = view->profile.keys = keys;
    view->has_timeline = options->keeps_timeline && unit == UNIT_MS;
    return view;
}

void stack_view_destroy(void *state)
{
    struct stack_view *view = state;
    profile_deinit(&view->gathered);
    profile_deinit(&view->profile);
    timeline_deinit(&view->timeline);
    free(view);
}

static void add_sample(void *context, const struct sample *sample)
{
    struct stack_view *view = context;
    profile_add(&view->gathered, sample);
    if (view->has_timeline)
        timeline_add(&view->timeline, sample);
}

struct sample_sink stack_view_sink(struct stack_view *view)
{
    return (struct sample_sink){view, add_sample, &view->gathered.labels};
}

void stack_view_name(struct stack_view *view, const char *name, stack_picker *pick, void *context)
{
    view->profile.name = name;
    AUTO(namer) struct namer *namer = namer_create(view->trace, view->options->raw_names, &view->profile);
    if (view->has_timeline)
        view->timeline.stack_map = xcalloc(stack_table_limit(&view->trace->stacks), sizeof *view->timeline.stack_map);
    array_each (row, &view->gathered.rows) {
        uint32_t stack = pick ? pick(context, namer, row) : namer_stack(namer, row->stack);
        if (view->has_timeline)
            view->timeline.stack_map[row->stack] = stack;
        if (stack == STACK_DROPPED)
            continue;
        struct sample sample = profile_row_sample(&view->gathered, row, &view->profile);
        sample.stack = stack;
        profile_add(&view->profile, &sample);
    }
}

struct stack_quality {
    uint64_t frames, unnamed_frames, cut_stacks; // each sample counts
};

static struct stack_quality measure_quality(const struct profile *profile)
{
    AUTO_FREE struct stack_quality *by_stack = xcalloc(stack_table_limit(&profile->stacks), sizeof *by_stack);
    for (uint32_t stack = 1; stack < stack_table_limit(&profile->stacks); stack++) {
        struct stack_node node = stack_table_node(&profile->stacks, stack);
        struct method method = method_table_get(&profile->methods, node.frame);
        by_stack[stack] = by_stack[node.caller];
        by_stack[stack].frames += method.kind != METHOD_MARKER;
        by_stack[stack].unnamed_frames += method.kind == METHOD_UNNAMED;
        by_stack[stack].cut_stacks |= method.kind == METHOD_MARKER && text_equal(method.name, MARKER_CUT);
    }
    struct stack_quality sum = {0};
    array_each (row, &profile->rows) {
        sum.frames += by_stack[row->stack].frames * row->count;
        sum.unnamed_frames += by_stack[row->stack].unnamed_frames * row->count;
        sum.cut_stacks += by_stack[row->stack].cut_stacks * row->count;
    }
    return sum;
}

static const char *why_unnamed(const struct trace *trace)
{
    bool has_rundown = trace_count(trace, EVENT_METHOD_AT_END) || trace_count(trace, EVENT_METHOD_AT_START);
    if (!trace->is_whole && !trace->recording.tool)
        return "the list of methods comes at the end of this file, which is missing or damaged. `clrlens trace "
               "collect` writes names first, so that they survive a crash";
    if (!has_rundown && (!trace->recording.tool || !trace_count(trace, EVENT_METHOD_LOAD)))
        return "the recording has no list of methods. Record again without `--rundown false`";
    if (trace->lost_events)
        return "the events that name them may be among the lost ones";
    return "they are stubs, or code that the runtime does not describe";
}

struct report *stack_view_report(const struct stack_view *view, const char *title, const char *total_title)
{
    const struct profile *profile = &view->profile;
    struct stack_quality quality = measure_quality(profile);
    struct value unnamed = value_percent((double)quality.unnamed_frames, (double)quality.frames);
    const char *unit = profile->unit == UNIT_MS ? "milliseconds" : profile->unit == UNIT_BYTES ? "bytes" : "count";

    struct report *report = report_create(profile->name, title);
    report_add_field(report, "total", total_title, profile->unit, value_number(profile->total));
    report_add_field(report, "unit", NULL, UNIT_TEXT, value_text(unit));
    report_add_field(report, "samples", "Samples", UNIT_COUNT, value_integer((int64_t)profile->count));
    report_add_field(report, "duration_ms", view->options->brief ? NULL : "Recorded for", UNIT_MS,
                     value_ms(view->trace->end_ns));
    report_add_field(report, "cut_stacks", NULL, UNIT_COUNT, value_integer((int64_t)quality.cut_stacks));
    report_add_field(report, "unnamed_frames_percent", NULL, UNIT_PERCENT, unnamed);
    if (quality.cut_stacks)
        report_warn(report, "cut-stacks",
                    "%s of the %s samples in `%s` have stacks that were too deep to record whole (the runtime keeps "
                    "100 frames). They stand under " MARKER_CUT ", and their outer callers' totals are too low",
                    format_count((int64_t)quality.cut_stacks).text, format_count((int64_t)profile->count).text,
                    profile->name);
    if (quality.unnamed_frames)
        report_warn(report, "unnamed-frames", "%.*f%% of the frames in `%s` have no name: %s",
                    unnamed.number < 0.1 ? 3 : 1, unnamed.number, profile->name, why_unnamed(view->trace));
    return report;
}

void stack_view_add_methods(const struct stack_view *view, struct report *report, const char *title)
{
    SCOPED(call_tree) struct call_tree tree = call_tree_build(&view->profile);
    if (view->options->tree)
        stack_tables_add_tree(&tree, view->options->row_limit, report);
    stack_tables_add_methods(&tree, view->options->tree ? NULL : title, report);
}
