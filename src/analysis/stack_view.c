#include "analysis/stack_view.h"

#include "analysis/activity_samples.h"
#include "analysis/method_match.h"
#include "analysis/over_time.h"
#include "analysis/page/clock.h"
#include "analysis/stack_tables.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/cpu_samples.h"
#include "decode/layouts.h"

// Doubling this reaches whole seconds.
#define FIRST_BUCKET_NS (NS_PER_SECOND / 32)
enum { TIMELINE_BUCKETS = 48 };

static bool is_reshaped(const struct stack_filters *filters)
{
    return filters->group_by != GROUP_METHOD || filters->callers || filters->callees;
}

static void gather(struct stack_view *view, const struct sample *sample)
{
    view->gathered.origin_ns = MAX_OF(view->trace->selection.range.start_ns, 0);
    profile_add(&view->gathered, sample);
    if (view->has_timeline)
        timeline_add(&view->timeline, sample);
}

static void gather_selected(void *context, const struct sample *seen)
{
    struct stack_view *view = context;
    const struct selection *selection = &view->trace->selection;
    struct sample sample = *seen;
    sample.time_ns += sample.shift_ns;
    sample.shift_ns = 0;
    if (!sample.duration_ns && selection_holds(selection, sample.time_ns))
        gather(view, &sample);
    for (struct stretch rest = {sample.time_ns, sample.time_ns + sample.duration_ns}, piece;
         selection_take(selection, &rest, &piece);) {
        struct sample part = sample_slice(&sample, piece.start_ns, piece.end_ns);
        gather(view, &part);
    }
}

struct stack_view *stack_view_create(struct trace *trace, const struct view_options *options, enum unit unit,
                                     unsigned keys)
{
    struct stack_view *view = NEW(struct stack_view);
    view->trace = trace;
    view->options = options;
    view->notes = report_create("notes", NULL);
    const struct stack_filters *filters = &options->filters;
    keys |= options->threads.count || filters->group_by == GROUP_THREAD ? PROFILE_BY_THREAD : 0;
    keys |= filters->group_by == GROUP_ACTIVITY ? PROFILE_BY_ACTIVITY : 0;
    view->gathered = (struct profile){.unit = unit,
                                      .keys = keys | (options->is_export ? 0 : PROFILE_BY_TIME),
                                      .bucket_ns = options->interval_ns ? options->interval_ns : FIRST_BUCKET_NS,
                                      .bucket_limit = options->interval_ns ? MAX_WINDOWS : TIMELINE_BUCKETS,
                                      .widens = !options->interval_ns};
    if (options->page_of && !options->interval_ns) {
        view->gathered.keys |= PROFILE_BY_THREAD;
        view->gathered.bucket_ns = PAGE_FIRST_BUCKET_NS;
        view->gathered.bucket_limit = PAGE_BUCKETS;
    }
    view->has_timeline = options->keeps_timeline && unit == UNIT_MS && !is_reshaped(filters);
    view->activities = activity_samples_create(
        trace, options, (struct sample_sink){view, gather_selected, .activities = &view->gathered.activities});
    return view;
}

void stack_view_destroy(void *state)
{
    struct stack_view *view = state;
    activity_samples_destroy(view->activities);
    profile_deinit(&view->gathered);
    profile_deinit(&view->profile);
    timeline_deinit(&view->timeline);
    report_destroy(view->notes);
    if (view->companion)
        stack_view_destroy(view->companion);
    free(view);
}

static void add_sample(void *context, const struct sample *sample)
{
    struct stack_view *view = context;
    view->offered_count += MAX_OF(sample->count, 1);
    if (view->activities)
        activity_samples_add(view->activities, sample);
    else
        gather_selected(view, sample);
}

struct sample_sink stack_view_sink(struct stack_view *view)
{
    return (struct sample_sink){view, add_sample, &view->gathered.labels, &view->gathered.activities};
}

static void name_rows(struct stack_view *view, stack_picker *pick, void *context)
{
    enum { LEFT_OUT = 1, SELECTED };
    AUTO(namer) struct namer *namer = namer_create(view->trace, view->options->raw_names, &view->profile);
    SCOPED(map) struct map threads = {0};
    if (view->has_timeline)
        view->timeline.stack_map = xcalloc(stack_table_limit(&view->trace->stacks), sizeof *view->timeline.stack_map);
    array_each (row, &view->gathered.rows) {
        struct sample sample = profile_row_sample(&view->gathered, row, &view->profile);
        uint64_t *verdict = map_at(&threads, sample.thread);
        if (!*verdict)
            *verdict = view_selects_thread(view->options, view->trace, sample.thread) ? SELECTED : LEFT_OUT;
        if (*verdict == LEFT_OUT)
            continue;
        sample.stack = pick ? pick(context, namer, row) : namer_stack(namer, row->stack);
        if (view->has_timeline)
            view->timeline.stack_map[row->stack] = sample.stack;
        if (sample.stack != STACK_DROPPED)
            profile_add(&view->profile, &sample);
    }
    array_each (thread, &view->timeline.threads)
        thread->is_left_out = map_get(&threads, thread->id) == LEFT_OUT;
    view_warn_of_threads(view->options, view->trace, &threads, view->notes);
}

static void replace(struct profile *profile, struct profile *successor)
{
    profile_deinit(profile);
    *profile = *successor;
}

static void filter(struct stack_view *view)
{
    struct profile filtered = {0};
    AUTO_FREE uint32_t *stacks = stack_filter_apply(&view->options->filters, &view->profile, &filtered, view->notes);
    for (uint32_t i = 0; view->has_timeline && i < stack_table_limit(&view->trace->stacks); i++)
        if (view->timeline.stack_map[i] != STACK_DROPPED)
            view->timeline.stack_map[i] = stacks[view->timeline.stack_map[i]];
    replace(&view->profile, &filtered);
}

// Leaves `to` empty if there is no grouping.
static const struct profile *grouped(const struct stack_view *view, bool keeps_frames, struct profile *to)
{
    if (view->options->filters.group_by == GROUP_METHOD)
        return &view->profile;
    stack_filter_group(view->options->filters.group_by, keeps_frames, &view->trace->recording, &view->profile, to);
    return to;
}

// With both options, the callees decide the shape.
static const struct profile *rerooted(const struct stack_view *view, const struct profile *from, struct profile *to)
{
    const struct stack_filters *filters = &view->options->filters;
    if (!filters->callers && !filters->callees)
        return from;
    AUTO_FREE bool *matches = methods_matching(from, filters->callees ? filters->callees : filters->callers,
                                               filters->callees ? "--callees" : "--callers", view->notes);
    stack_filter_reroot(matches, !filters->callees, from, to);
    return to;
}

static void reshape_for_export(struct stack_view *view)
{
    struct profile groups = {0}, roots = {0};
    if (grouped(view, true, &groups) == &groups)
        replace(&view->profile, &groups);
    if (rerooted(view, &view->profile, &roots) == &roots)
        replace(&view->profile, &roots);
}

void stack_view_name(struct stack_view *view, const char *name, stack_picker *pick, void *context)
{
    const struct imported_facts *imported = &view->trace->imported;
    if (view->activities)
        activity_samples_finish(view->activities, view->notes);
    view->gathered.name = name;
    if (imported->format && view->gathered.count)
        view->gathered.unit = imported->unit;
    view->has_timeline &= !imported->is_timeless;
    profile_imitate(&view->profile, &view->gathered);
    name_rows(view, pick, context);
    view->unfiltered_total = view->profile.total;
    view->unfiltered_count = view->profile.count;
    if (stack_filters_are_set(&view->options->filters))
        filter(view);
    if (view->options->is_export)
        reshape_for_export(view);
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

// What a row's kind means depends on the view.
static const char *why_cut(const struct stack_view *view)
{
    return text_equal(view->profile.name, "cpu") &&
                   profile_facets(&view->gathered, view->gathered.rows.items).kind == CPU_FROM_KERNEL
               ? "`sysctl kernel.perf_event_max_stack` sets the limit"
               : "the runtime keeps 100 frames";
}

static const char *why_unnamed(const struct trace *trace)
{
    bool has_rundown = trace_count(trace, EVENT_METHOD_AT_END) ||
                       trace_count(trace, EVENT_RUNTIME_INFORMATION_AT_END) ||
                       (trace_count(trace, EVENT_METHOD_AT_START) && !trace_count(trace, EVENT_CPU_SAMPLE));
    if (trace->imported.format)
        return "the profiler that wrote this file had no names for them";
    if (trace->processes.all.count >= UNNAMED_SPACE)
        return "the trace holds more processes than the 32,766 whose code can be named";
    if (recording_lacks_symbols(&trace->recording))
        return "the app was compiled with Native AOT, and its symbols were missing";
    if (trace_count(trace, EVENT_MAPPING))
        return "`dotnet-trace collect-linux` found no symbols for them, as when the process had written no perf map";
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
    report_add_field(report, "total", total_title, profile->unit, value_number(profile->total))->is_sampled =
        profile->is_sampled;
    if (view->options->filters.focus.count || view->options->filters.ignore.count)
        report_add_field(report, "kept_percent", "Of all stacks", UNIT_PERCENT,
                         value_percent(profile->total, view->unfiltered_total));
    report_add_field(report, "unit", NULL, UNIT_TEXT, value_text(unit));
    report_add_field(report, "samples", profile->is_sampled ? "Samples" : NULL, UNIT_COUNT,
                     value_integer((int64_t)profile->count));
    report_add_field(report, "duration_ms",
                     view->options->brief                               ? NULL
                     : selection_is_everything(&view->trace->selection) ? "Recorded for"
                                                                        : "Selected",
                     UNIT_MS,
                     view->trace->imported.is_timeless ? value_none() : value_ms(trace_duration_ns(view->trace)));
    report_take_warnings(report, view->notes);
    if (view->offered_count && !view->gathered.rows.count && !selection_is_everything(&view->trace->selection))
        report_warn(report, "no-match", "the selected time holds none of the samples");
    report_add_field(report, "cut_stacks", NULL, UNIT_COUNT, value_integer((int64_t)quality.cut_stacks));
    report_add_field(report, "unnamed_frames_percent", NULL, UNIT_PERCENT, unnamed);
    if (quality.cut_stacks)
        report_warn(report, "cut-stacks",
                    "%s of the %s samples in `%s` have stacks that were too deep to record whole (%s). They stand "
                    "under " MARKER_CUT ", and their outer callers' totals are too low",
                    format_count((int64_t)quality.cut_stacks).text, format_count((int64_t)profile->count).text,
                    profile->name, why_cut(view));
    if (profile->count && !quality.frames && recording_is_aot(&view->trace->recording))
        report_warn(report, "no-stacks",
                    "`%s` cannot tell where in the code, because under Native AOT only samples have stacks. The views "
                    "`cpu` and `wall` have them",
                    profile->name);
    if (quality.unnamed_frames)
        report_warn(report, "unnamed-frames", "%.*f%% of the frames in `%s` have no name: %s",
                    unnamed.number < 0.1 ? 3 : 1, unnamed.number, profile->name, why_unnamed(view->trace));
    return report;
}

static void add_neighbours(const struct call_tree *tree, const struct pattern *pattern, bool are_callers,
                           struct report *report)
{
    if (!pattern)
        return;
    AUTO_FREE bool *matches = methods_matching(tree->profile, pattern, are_callers ? "--callers" : "--callees", report);
    stack_tables_add_neighbours(tree, matches, are_callers, pattern_source(pattern), report);
}

void stack_view_add_methods(const struct stack_view *view, struct report *report, const char *title)
{
    static const struct {
        const char *one, *many;
    } groups_named[] = {{0},
                        {"Type", "Types"},
                        {"Namespace", "Namespaces"},
                        {"Module", "Modules"},
                        {"Thread", "Threads"},
                        {"Activity", "Activities"}};
    const struct view_options *options = view->options;
    const struct stack_filters *filters = &options->filters;
    bool has_neighbours = filters->callers || filters->callees;
    int64_t end_ns = MIN_OF(trace_live_end_ns(view->trace), view->trace->selection.range.end_ns);
    if (options->is_export)
        return;

    SCOPED(profile) struct profile groups = {0}, roots = {0};
    const struct profile *profile = grouped(view, options->tree || has_neighbours, &groups);
    SCOPED(call_tree) struct call_tree tree = call_tree_build(profile);
    add_neighbours(&tree, filters->callers, true, report);
    add_neighbours(&tree, filters->callees, false, report);
    if (options->tree) {
        SCOPED(call_tree) struct call_tree shown = call_tree_build(rerooted(view, profile, &roots));
        stack_tables_add_tree(&shown, options->row_limit, report);
    }
    if (title && filters->group_by)
        title = groups_named[filters->group_by].many;
    stack_tables_add_methods(&tree, options->tree || has_neighbours ? NULL : title, report);
    if (filters->group_by && !options->tree && !has_neighbours)
        stack_tables_title_groups(report, groups_named[filters->group_by].one);
    if (options->interval_ns)
        stack_tables_add_windows(&tree, over_time_windows(profile, end_ns), report);
    if (!view->trace->imported.is_timeless)
        over_time_add(profile, end_ns, title || !options->brief, report);
}

static bool asks_for_shape(const struct stack_view *view)
{
    return view->options->tree || view->options->interval_ns || is_reshaped(&view->options->filters);
}

void stack_view_add_methods_if_asked(const struct stack_view *view, struct report *report)
{
    if (asks_for_shape(view))
        stack_view_add_methods(view, report, "Methods");
}

void stack_view_add_methods_otherwise(const struct stack_view *view, struct report *report, const char *title)
{
    if (!asks_for_shape(view))
        stack_view_add_methods(view, report, view->options->brief ? NULL : title);
}
