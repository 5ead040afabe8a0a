#include "jobs/page.h"

#include "analysis/page/heap_page.h"
#include "analysis/page/trace_page.h"
#include "base/file.h"
#include "base/text.h"
#include "jobs/analyse.h"
#include "jobs/inspection.h"
#include "jobs/page_profile.h"
#include "render/bundle.h"
#include "render/html.h"

struct page {
    const struct page_request *request;
    struct view_options options;
    struct buffer panels, timeline; // JSON: the items of an array, and keys with their values
    struct json json;               // writes the panels
    char *app;
    int exit_code;

    // Traces are read last, and together.
    ARRAY(const char *) traces;
    struct input *first_trace;
};

static void page_deinit(struct page *page)
{
    buffer_deinit(&page->panels);
    buffer_deinit(&page->timeline);
    free(page->app);
    array_deinit(&page->traces);
    input_destroy(page->first_trace);
}

static void open_panel(struct page *page, const struct report *report, enum bundle_tables tables, const char *path)
{
    const struct summary_field *app = report_find_field(report, "app");
    if (!page->app && app && app->value.kind == VALUE_TEXT)
        page->app = xstrdup(app->value.text);
    json_break(&page->json);
    json_open(&page->json, '{');
    bundle_put_text(&page->json, "file", path ? text_basename(path) : NULL);
    bundle_put_report(&page->json, report, tables);
}

static void put_value(struct json *json, const char *key, struct value value)
{
    json_key(json, key);
    bundle_put_value(json, value);
}

static void put_timeline(struct page *page, const struct trace_page *trace)
{
    struct json json = {&page->timeline};
    struct page_clock clock = trace->clock;
    if (!clock.buckets)
        return;
    int64_t limit_ns = trace->trace->selection.range.end_ns;
    json_key(&json, "clock");
    json_open(&json, '{');
    put_value(&json, "origin_ms", value_ms(clock.origin_ns));
    put_value(&json, "bucket_ms", value_ms(clock.bucket_ns));
    put_value(&json, "buckets", value_integer(clock.buckets));
    put_value(&json, "end_ms", value_ms(clock.end_ns));
    if (limit_ns < INT64_MAX)
        put_value(&json, "limit_ms", value_ms(limit_ns));
    json_key(&json, "joins_ms");
    json_open(&json, '[');
    array_each (join_ns, &trace->joins_ns)
        bundle_put_value(&json, value_ms(*join_ns));
    json_close(&json, ']');
    json_close(&json, '}');
    json_key(&json, "tracks");
    json_open(&json, '{');
    for (const struct profile *track = trace->tracks; track < trace->tracks + TRACK_COUNT; track++)
        if (track->count)
            page_put_profile(&json, track->name, track, clock, NULL, 1);
    json_close(&json, '}');
}

// Among several files, what is meant for a dump is not held against the others.
static struct view_options options_for(const struct page *page, bool is_dump)
{
    struct view_options options = page->options;
    if (!is_dump && page->request->paths.count > 1)
        options.sysroot = options.dac = NULL;
    return options;
}

static struct error *add_traces(struct page *page)
{
    AUTO(analysis) struct analysis *analysis = NULL;
    struct view_options options = options_for(page, false);
    options.row_limit = BUNDLE_ROWS;
    TRY(view_for_input(options.page_of, INPUT_TRACE, input_name(page->first_trace), &options.page_of));
    TRY(analysis_run_on(page->first_trace, (struct name_list){page->traces.items + 1, page->traces.count - 1},
                        &trace_page_view, &options, &analysis));
    const struct trace_page *trace = analysis->state;
    bool is_reshaped = options.filters.group_by != GROUP_METHOD || options.interval_ns;
    array_each (panel, &trace->panels) {
        if (!panel->report)
            continue;
        if (report_is_not_recorded(panel->report) && analysis->trace->is_whole && panel == trace->panels.items + 1)
            page->exit_code = ERROR_INPUT;
        open_panel(page, panel->report, panel->profile && !is_reshaped ? BUNDLE_BESIDE_PROFILE : BUNDLE_TITLED_TABLES,
                   NULL);
        if (panel->profile)
            page_put_profile(&page->json, "profile", panel->profile, trace->clock, &analysis->trace->recording, 1);
        json_close(&page->json, '}');
    }
    open_panel(page, analysis->report, BUNDLE_TITLED_TABLES, NULL);
    json_close(&page->json, '}');
    put_timeline(page, trace);
    return analysis_check(analysis);
}

static struct error *add_analysis(struct page *page, struct analysis *analysis, const char *path)
{
    struct report *report = analysis->report;
    bool has_types = analysis->view == &heap_overview || analysis->view == &heap_types_view;
    if (has_types) {
        report->view = heap_types_view.name;
        heap_page_add_roots(analysis->state, report);
    }
    open_panel(page, report, BUNDLE_TITLED_TABLES, path);
    if (has_types)
        page_put_profile(&page->json, "profile", heap_page_profile(analysis->state), (struct page_clock){0}, NULL, 1);
    json_close(&page->json, '}');
    array_each (section, &report->sections) {
        if (text_equal((*section)->view, heap_types_view.name))
            continue; // a dump's, which add_other gives in full
        open_panel(page, *section, BUNDLE_TITLED_TABLES, path);
        json_close(&page->json, '}');
    }
    page->exit_code = MAX_OF(page->exit_code, analysis->exit_code);
    return analysis_check(analysis);
}

// A heap, a dump or a file of counters. A dump's overview is of its threads, so its heap is read next.
static struct error *add_other(struct page *page, struct input *input, const char *path)
{
    AUTO(analysis) struct analysis *analysis = NULL;
    const struct input_format *format;
    TRY(format_detect(input, &format));
    struct view_options options = options_for(page, format == &core_input);
    TRY(analysis_run_on(input, (struct name_list){0}, options.page_of, &options, &analysis));
    TRY(add_analysis(page, analysis, path));
    if (analysis->view != &state_overview || !analysis_offers(analysis, &heap_overview) || file_is_stream(path))
        return NULL;
    analysis_destroy(STEAL(analysis));
    TRY(analysis_run(path, &heap_overview, &page->options, &analysis));
    return add_analysis(page, analysis, path);
}

static struct error *add_file(struct page *page, const char *path)
{
    AUTO(input) struct input *input = NULL;
    enum input_kind kind = INPUT_TRACE;
    if (!page->first_trace || !file_is_stream(path)) { // a further trace is opened again
        TRY(input_open(path, &input));
        TRY(analysis_input_kind(input, &kind));
    }
    if (kind != INPUT_TRACE || (input && page->options.page_of->reads == INPUT_HEAP))
        return add_other(page, input, path);
    *array_push(&page->traces) = path;
    if (!page->first_trace)
        page->first_trace = STEAL(input);
    return NULL;
}

static void put_bundle(struct page *page, const char *title, struct buffer *out)
{
    const struct page_request *request = page->request;
    struct json json = {out};
    bundle_open(&json, request->title ? request->title : title);
    bundle_put_flag(&json, "is_redacted", request->options.redact);
    json_key(&json, "files");
    json_open(&json, '[');
    for (size_t i = 0; i < page->traces.count; i++)
        json_string(&json, text_basename(page->traces.items[i]));
    json_close(&json, ']');
    if (request->findings) {
        json_key(&json, "doctor");
        json_open(&json, '{');
        bundle_put_report(&json, request->findings, BUNDLE_ALL_TABLES);
        json_close(&json, '}');
    }
    if (page->timeline.size)
        json_raw(&json, buffer_text(&page->timeline));
    json_key(&json, "panels");
    json_open(&json, '[');
    json_raw(&json, buffer_text(&page->panels));
    json_close(&json, ']');
    json_close(&json, '}');
}

static struct error *make_bundle(const struct page_request *request, struct buffer *out)
{
    SCOPED(page) struct page page = {request, request->options, .json = {&page.panels}};
    page.options.page_of = request->view ? request->view : &overview;
    page.options.row_limit = SIZE_MAX; // any other would have an overview cut its sections short
    for (size_t i = 0; i < request->paths.count; i++)
        TRY(add_file(&page, request->paths.items[i]));
    if (page.first_trace)
        TRY(add_traces(&page));
    put_bundle(&page,
               page.app               ? page.app
               : request->paths.count ? text_basename(request->paths.items[0])
                                      : "Findings",
               out);
    if (request->exit_code)
        *request->exit_code = page.exit_code;
    return NULL;
}

struct error *page_write(const struct page_request *request, struct output *out)
{
    SCOPED(buffer) struct buffer bundle = {0};
    TRY(make_bundle(request, &bundle));
    render_page(buffer_text(&bundle), out);
    return NULL;
}

struct error *page_write_bundle(const struct page_request *request, struct output *out)
{
    return make_bundle(request, &out->buffer);
}
