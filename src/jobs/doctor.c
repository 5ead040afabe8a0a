#include "jobs/doctor.h"

#include "analysis/chart/intake.h"
#include "base/text.h"
#include "jobs/analyse.h"

struct examination {
    const struct doctor_request *request;
    struct chart *chart;
    struct report *notes;        // the warnings about the files
    struct analysis *first_heap; // which later ones are compared with
};

static void examination_deinit(struct examination *examination)
{
    chart_destroy(examination->chart);
    report_destroy(examination->notes);
    analysis_destroy(examination->first_heap);
}

static void take_heap(struct examination *examination, struct analysis **analysis, const char *path)
{
    const struct analysis *first = examination->first_heap;
    chart_take_heap(examination->chart, first ? first->state : NULL, (*analysis)->state, (*analysis)->report, path);
    if (!first)
        examination->first_heap = STEAL(*analysis);
}

static void take_warnings(struct examination *examination, const struct report *report, const char *name)
{
    bool needs_name = examination->request->paths.count > 1 && !examination->request->is_transient;
    array_each (warning, &report->warnings)
        report_warn(examination->notes, warning->code, "%s%s%s", needs_name ? name : "", needs_name ? ": " : "",
                    warning->message);
}

static struct error *take_file(struct examination *examination, const char *path)
{
    static const struct view *const intakes[] = {
        [INPUT_TRACE] = &chart_trace_view, [INPUT_HEAP] = &heap_leaks_view, [INPUT_COUNTERS] = &chart_counters_view};
    AUTO(input) struct input *input = NULL;
    AUTO(analysis) struct analysis *analysis = NULL;
    enum input_kind kind;
    TRY(input_open(path, &input));
    TRY(analysis_input_kind(input, &kind));
    TRY(analysis_run_on(input, (struct name_list){0}, intakes[kind], &(struct view_options){.row_limit = SIZE_MAX},
                        &analysis));
    take_warnings(examination, analysis->report, input_name(input));

    struct chart *chart = examination->chart;
    uint32_t earlier_pid = chart->pid;
    path = examination->request->is_transient || text_equal(path, "-") ? NULL : path;
    if (kind == INPUT_TRACE)
        chart_take_trace(chart, analysis->state, path);
    else if (kind == INPUT_COUNTERS)
        chart_take_counters(chart, analysis->state, path);
    else
        take_heap(examination, &analysis, path);
    if (kind == INPUT_TRACE && chart->traces.count > 1 && earlier_pid && earlier_pid != chart->pid)
        report_warn(examination->notes, "several-processes",
                    "the traces are of different processes. Their stacks are taken together, and memory is judged by "
                    "the last one's");
    return NULL;
}

static struct error *examination_init(struct examination *examination, const struct doctor_request *request)
{
    *examination = (struct examination){request, chart_create(), report_create("notes", NULL)};
    examination->chart->redact = request->redact;
    examination->chart->remote = request->remote;
    for (size_t i = 0; i < request->paths.count; i++)
        TRY(take_file(examination, request->paths.items[i]));
    if (request->state)
        chart_take_state(examination->chart, request->state, NULL);
    chart_finish(examination->chart);
    return NULL;
}

struct error *doctor_examine(const struct doctor_request *request, struct report **out)
{
    SCOPED(examination) struct examination examination;
    TRY(examination_init(&examination, request));
    *out = findings_report(examination.chart);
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
