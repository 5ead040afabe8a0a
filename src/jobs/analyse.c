#include "jobs/analyse.h"

#include "analysis/over_time.h"
#include "base/units.h"
#include "inspect/clr.h"
#include "jobs/heap_file.h"
#include "jobs/inspection.h"

static struct error *read_further(struct analysis *analysis, const char *path)
{
    AUTO(input) struct input *input = NULL;
    const struct input_format *format;
    TRY(input_open(path, &input));
    TRY(format_detect(input, &format));
    if (format != &nettrace_input && !format->read_stacks)
        return error_create(ERROR_INPUT, "%s is of another kind than the files before it", path);
    return read_trace(analysis->trace, input, format, &analysis->sources);
}

static struct error *check_process(const struct trace *trace)
{
    const struct processes *processes = &trace->processes;
    if (!processes->asked || processes->has_asked_one)
        return NULL;
    SCOPED(buffer) struct buffer list = {0};
    processes_put_list(processes, &list);
    return error_hint(error_create(ERROR_INPUT, "this recording holds no process %u", processes->asked), "%s%s",
                      list.size ? "it holds " : "leave out --process", buffer_text(&list));
}

// What was asked for must make sense for this recording.
static struct error *check_selection(const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const struct view_options *options = &analysis->options;
    struct stretch range = trace->selection.range;
    bool is_by_clock = options->selection.from.kind == MOMENT_UNIX || options->selection.to.kind == MOMENT_UNIX;
    if (trace->imported.is_timeless && (!selection_is_everything(&trace->selection) || options->interval_ns))
        return error_create(ERROR_INPUT, "this file has no times, so it cannot be divided by time");
    if (is_by_clock && (!trace->header.start_unix_ns || trace->source_count > 1))
        return error_hint(error_create(ERROR_INPUT, "this input has no single wall clock"),
                          "give an offset, such as 2.5s");
    if (range.start_ns >= range.end_ns)
        return error_create(ERROR_INPUT, "--from is not before --to");
    if (trace->is_whole && (range.start_ns > trace->end_ns || range.end_ns <= 0))
        return error_hint(error_create(ERROR_INPUT, "--from and --to select nothing of this recording"),
                          "it lasts %s%s%s", format_duration(trace->end_ns).text, is_by_clock ? ", from " : "",
                          is_by_clock ? format_utc(trace->header.start_unix_ns).text : "");
    int64_t span_ns = MIN_OF(range.end_ns, trace->end_ns) - MAX_OF(range.start_ns, 0);
    if (options->interval_ns && span_ns / options->interval_ns >= MAX_WINDOWS)
        return error_hint(error_create(ERROR_INPUT, "--interval gives more than %d windows", MAX_WINDOWS),
                          "use more than %s, or choose a part with --from and --to",
                          format_duration(span_ns / MAX_WINDOWS).text);
    return NULL;
}

static struct error *analyse_trace(struct analysis *analysis, struct input *input)
{
    analysis->trace = trace_create();
    trace_select(analysis->trace, &analysis->options.selection);
    analysis->state = analysis->view->start(analysis->trace, &analysis->options);
    TRY(read_trace(analysis->trace, input, analysis->format, &analysis->sources));
    for (size_t i = 0; i < analysis->further.count; i++)
        TRY(read_further(analysis, analysis->further.items[i]));
    trace_finish(analysis->trace);
    TRY(check_process(analysis->trace));
    TRY(check_selection(analysis));
    TRY(analysis_check(analysis));

    analysis->report = view_finish(analysis->view, analysis->state);
    trace_warn(analysis->trace, analysis->report);
    if (report_is_not_recorded(analysis->report) && analysis->trace->is_whole)
        analysis->exit_code = ERROR_INPUT;
    return NULL;
}

static struct error *analyse_heap(struct analysis *analysis, struct input *input)
{
    if (analysis->options.selection.process)
        return error_create(ERROR_INPUT, "--process does not apply to a heap");
    TRY(heap_file_read(input, &(struct clr_options){0}, &analysis->heap));
    analysis->state = analysis->view->start_on_heap(analysis->heap, &analysis->options);
    TRY(analysis_check(analysis));
    analysis->report = analysis->view->finish(analysis->state);
    if (report_is_not_recorded(analysis->report))
        analysis->exit_code = ERROR_INPUT;
    if (report_is_incomplete(analysis->report))
        analysis->exit_code = ERROR_PARTIAL;
    return NULL;
}

static struct error *analyse_counters(struct analysis *analysis, struct input *input)
{
    if (analysis->options.selection.process)
        return error_create(ERROR_INPUT, "--process does not apply to a file of counters");
    struct reading_sink sink = analysis->view->start_on_counters(&analysis->options);
    AUTO(report) struct report *notes = report_create("notes", NULL);
    analysis->state = sink.context;
    TRY(error_wrap(analysis->format->read_counters(input, sink, notes), "cannot read the counters in %s",
                   input_name(input)));
    analysis->report = analysis->view->finish(analysis->state);
    report_take_warnings(analysis->report, notes);
    return NULL;
}

// Each starts the view, and sets the report.
static struct error *(*const analyse_as[])(struct analysis *analysis, struct input *input) = {
    [INPUT_TRACE] = analyse_trace,
    [INPUT_HEAP] = analyse_heap,
    [INPUT_COUNTERS] = analyse_counters,
    [INPUT_STATE] = inspection_of_dump,
};

// A dump holds a state beside its heap, and a nettrace may hold the walk of a heap.
static enum input_kind kind_for(const struct input_format *format, const struct view *view)
{
    if (format == &core_input)
        return view == &overview || view_fits(view, INPUT_STATE) ? INPUT_STATE : INPUT_HEAP;
    if (format->read_heap || (format == &nettrace_input && view_fits(view, INPUT_HEAP)))
        return INPUT_HEAP;
    return format->read_counters ? INPUT_COUNTERS : INPUT_TRACE;
}

struct error *analysis_input_kind(struct input *input, enum input_kind *out)
{
    const struct input_format *format;
    TRY(format_detect(input, &format));
    *out = kind_for(format, &main_view);
    return NULL;
}

struct error *analysis_run_on(struct input *input, struct name_list further, const struct view *view,
                              const struct view_options *options, struct analysis **out)
{
    const struct input_format *format;
    TRY(format_detect(input, &format));
    enum input_kind kind = kind_for(format, view);
    TRY(view_for_input(view, kind, input_name(input), &view));

    if (format != &core_input)
        TRY(heap_file_refuse_dump_options(&(struct clr_options){options->sysroot, options->dac}, input_name(input)));
    if (further.count && kind != INPUT_TRACE)
        return error_hint(
            error_create(ERROR_INPUT, "%s is not a trace, and only traces can be merged", input_name(input)),
            "to compare files, use `clrlens diff`");

    AUTO(analysis) struct analysis *analysis = NEW(struct analysis);
    *analysis = (struct analysis){.view = view, .options = *options, .format = format, .further = further};
    TRY((format == &core_input ? inspection_of_dump : analyse_as[kind])(analysis, input));
    *out = STEAL(analysis);
    return NULL;
}

struct error *analysis_run(const char *path, const struct view *view, const struct view_options *options,
                           struct analysis **out)
{
    AUTO(input) struct input *input = NULL;
    TRY(input_open(path, &input));
    return analysis_run_on(input, (struct name_list){0}, view, options, out);
}

bool analysis_offers(const struct analysis *analysis, const struct view *view)
{
    if (analysis->process) // a dump, which may lack its heap
        return analysis->heap ? view->reads == INPUT_HEAP || view->reads == INPUT_STATE : view == &state_threads_view;
    return view->reads == analysis->view->reads;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    report_destroy(analysis->report);
    if (analysis->state)
        analysis->view->destroy(analysis->state);
    trace_destroy(analysis->trace);
    heap_graph_destroy(analysis->clr ? NULL : analysis->heap);
    clr_destroy(analysis->clr);
    process_state_destroy(analysis->process);
    trace_sources_deinit(&analysis->sources);
    free(analysis);
}

struct error *analysis_check(struct analysis *analysis)
{
    return analysis->view->check ? analysis->view->check(analysis->state) : NULL;
}
