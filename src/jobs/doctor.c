#include "jobs/doctor.h"

#include "analysis/chart/intake.h"
#include "base/text.h"
#include "inspect/graph.h"
#include "jobs/inspection.h"

// A heap, and the analysis that owns it.
struct snapshot {
    struct analysis *analysis;
    struct heap_view *view;
    const char *path;
};

struct examination {
    const struct doctor_request *request;
    struct chart *chart;
    struct report *notes; // the warnings about the files
    struct snapshot oldest, newest;
    int64_t paused_ns;
};

static const struct view_options everything = {.row_limit = SIZE_MAX};

static void snapshot_deinit(struct snapshot *snapshot)
{
    if (snapshot->view)
        heap_view_destroy(snapshot->view);
    analysis_destroy(snapshot->analysis);
}

static void examination_deinit(struct examination *examination)
{
    chart_destroy(examination->chart);
    report_destroy(examination->notes);
    snapshot_deinit(&examination->oldest);
    snapshot_deinit(&examination->newest);
}

static void take_warnings(struct examination *examination, const struct report *report, const char *name)
{
    bool needs_name = examination->request->paths.count > 1 && !examination->request->is_transient;
    array_each (warning, &report->warnings) {
        // A visit asks for ASP.NET Core's counters in case the app has them, which a monitor cannot know.
        if (!examination->request->remote || !text_equal(warning->code, "silent-provider"))
            report_warn(examination->notes, warning->code, "%s%s%s", needs_name ? name : "", needs_name ? ": " : "",
                        warning->message);
    }
}

static void swap_snapshots(struct snapshot *a, struct snapshot *b)
{
    struct snapshot was_a = *a;
    *a = *b;
    *b = was_a;
}

// A shell puts after.gcdump ahead of before.gcdump, so the order of the files counts only where a time is missing.
static bool is_older(const struct snapshot *snapshot, const struct snapshot *earlier_file)
{
    int64_t time_ns = snapshot->view->graph->origin.time_unix_ns;
    return time_ns && time_ns < earlier_file->view->graph->origin.time_unix_ns;
}

// Leaves in `snapshot` the one that is not needed, if any.
static void keep_oldest_and_newest(struct examination *examination, struct snapshot *snapshot)
{
    if (!examination->oldest.view || is_older(snapshot, &examination->oldest))
        swap_snapshots(snapshot, &examination->oldest);
    if (snapshot->view && (!examination->newest.view || !is_older(snapshot, &examination->newest)))
        swap_snapshots(snapshot, &examination->newest);
}

// A dump may lack its heap, and then has its threads to offer.
static void take_heap(struct examination *examination, struct snapshot *snapshot, const char *path)
{
    struct analysis *analysis = snapshot->analysis;
    if (analysis->clr) {
        chart_take_state(examination->chart, analysis->process, path);
        AUTO(error) struct error *no_heap = clr_graph(analysis->clr, &analysis->heap);
        if (no_heap) {
            report_warn(examination->notes, "no-heap", "%s", no_heap->message);
            return;
        }
    }
    snapshot->view = heap_view_create(analysis->heap, &everything);
    snapshot->path = path;
    keep_oldest_and_newest(examination, snapshot);
}

static void enter_heaps(struct examination *examination)
{
    const struct snapshot *oldest = &examination->oldest, *newest = &examination->newest;
    if (oldest->view)
        chart_take_heap(examination->chart, NULL, oldest->view, oldest->path);
    if (newest->view)
        chart_take_heap(examination->chart, oldest->view, newest->view, newest->path);
}

static const struct view *intake_for(const struct input_format *format, enum input_kind kind)
{
    if (format == &core_input)
        return &chart_state_view;
    return kind == INPUT_TRACE ? &chart_trace_view : kind == INPUT_COUNTERS ? &chart_counters_view : &chart_heap_view;
}

static struct error *take_file(struct examination *examination, const char *path)
{
    const struct doctor_request *request = examination->request;
    AUTO(input) struct input *input = NULL;
    SCOPED(snapshot) struct snapshot file = {0};
    enum input_kind kind;
    const struct input_format *format;
    TRY(input_open(path, &input));
    TRY(analysis_input_kind(input, &kind));
    TRY(format_detect(input, &format));
    struct view_options options = everything;
    options.sysroot = format == &core_input ? request->sysroot : NULL;
    options.dac = format == &core_input ? request->dac : NULL;
    TRY(analysis_run_on(input, (struct name_list){0}, intake_for(format, kind), &options, &file.analysis));
    take_warnings(examination, file.analysis->report, input_name(input));

    struct chart *chart = examination->chart;
    uint32_t earlier_pid = chart->pid;
    path = request->is_transient || text_equal(path, "-") ? NULL : path;
    if (kind == INPUT_TRACE)
        chart_take_trace(chart, file.analysis->state, path);
    else if (kind == INPUT_COUNTERS)
        chart_take_counters(chart, file.analysis->state, path);
    else
        take_heap(examination, &file, path);
    if (kind == INPUT_TRACE && chart->traces.count > 1 && earlier_pid && earlier_pid != chart->pid)
        report_warn(examination->notes, "several-processes",
                    "the traces are of different processes. Their stacks are taken together, and memory is judged by "
                    "the last one's");
    return NULL;
}

// A heap snapshot names only static fields. The others take a copy of the heap, so only a leak is worth them.
static void name_fields(struct examination *examination)
{
    const struct holding *growing = &examination->chart->heap.growing;
    if (!examination->request->pausable_pid || !growing->lacks_field || growing->bytes < HEAP_LEAKED_BYTES)
        return;
    AUTO(analysis) struct analysis *analysis = NULL;
    AUTO(error)
    struct error *err = inspection_of_process(&(struct target_spec){examination->request->pausable_pid},
                                              &chart_heap_view, &everything, &(struct messenger){0}, &analysis);
    AUTO_FREE char *problem = err ? error_describe(err) : NULL;
    if (err) {
        report_warn(examination->notes, "no-fields", "the fields of objects cannot be named: %s", problem);
        return;
    }
    examination->paused_ns += clr_facts(analysis->clr)->pause_ns;
    chart_take_fields(examination->chart, analysis->state);
}

static struct error *examination_init(struct examination *examination, const struct doctor_request *request)
{
    *examination =
        (struct examination){request, chart_create(), report_create("notes", NULL), .paused_ns = request->paused_ns};
    examination->chart->redact = request->redact;
    examination->chart->remote = request->remote;
    for (size_t i = 0; i < request->paths.count; i++)
        TRY(take_file(examination, request->paths.items[i]));
    enter_heaps(examination);
    if (request->state)
        chart_take_state(examination->chart, request->state, NULL);
    name_fields(examination);
    chart_finish(examination->chart);
    return NULL;
}

struct error *doctor_examine(const struct doctor_request *request, struct report **out)
{
    SCOPED(examination) struct examination examination;
    TRY(examination_init(&examination, request));
    *out = findings_report(examination.chart);
    report_add_field(*out, "paused_ms", examination.paused_ns ? "Paused for" : NULL, UNIT_MS,
                     value_ms(examination.paused_ns));
    report_take_warnings(*out, examination.notes);
    return NULL;
}

struct error *doctor_follow_ups(struct name_list paths, unsigned *out)
{
    const struct doctor_request request = {paths};
    SCOPED(examination) struct examination examination;
    TRY(examination_init(&examination, &request));
    *out = findings_follow_ups(examination.chart);
    return NULL;
}
