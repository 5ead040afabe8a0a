#include "jobs/analyse.h"

#include "base/units.h"
#include "formats/detect.h"
#include "formats/nettrace_parser.h"
#include "jobs/heap_file.h"

struct error *analysis_headless_error(const struct input *input)
{
    return error_hint(error_create(ERROR_INPUT, "%s is cut short: it ends inside its header and holds no events%s%s",
                                   input_name(input), input_fault(input) ? ", because " : "",
                                   input_fault(input) ? input_fault(input) : ""),
                      "copy it again, or record again");
}

static void note_defects(struct trace *trace, const struct nettrace_progress *progress, uint64_t size,
                         const char *fault)
{
    trace->is_whole = progress->ended && !progress->damaged_places && !fault;
    if (progress->damaged_places)
        trace_add_defect(trace, "damaged",
                         "the file is damaged in %s place%s, first at byte %s, where %s. The blocks there are left out",
                         format_count((int64_t)progress->damaged_places).text, progress->damaged_places > 1 ? "s" : "",
                         format_count((int64_t)progress->first_damage_offset).text, progress->first_damage);
    if (fault)
        trace_add_defect(trace, "damaged", "reading stopped at byte %s: %s", format_count((int64_t)size).text, fault);
    if (!progress->ended)
        trace_add_defect(trace, "truncated",
                         "the trace is cut short: its last whole block ends at byte %s of %s, %s into the recording. "
                         "This report has all that came before",
                         format_count((int64_t)progress->whole_bytes).text, format_count((int64_t)size).text,
                         format_duration(trace->end_ns).text);
    if (progress->missing_stacks)
        trace_add_defect(trace, "missing-stacks", "%s events refer to stacks that the file does not hold",
                         format_count((int64_t)progress->missing_stacks).text);
}

static struct error *read_nettrace(struct analysis *analysis, struct input *input)
{
    struct event_sink sink = trace_sink(analysis->trace);
    analysis->parser = nettrace_parser_create(&sink);
    nettrace_parser_tolerate_damage(analysis->parser);
    uint64_t size = 0;
    for (struct cursor bytes = input_read(input); cursor_left(&bytes); bytes = input_read(input)) {
        size += cursor_left(&bytes);
        TRY(error_wrap(nettrace_parser_feed(analysis->parser, bytes.at, cursor_left(&bytes)), "cannot read %s",
                       input_name(input)));
    }
    nettrace_parser_finish(analysis->parser);
    const struct nettrace_progress *progress = nettrace_parser_progress(analysis->parser);
    if (!progress->has_header)
        return analysis_headless_error(input);
    note_defects(analysis->trace, progress, size, input_fault(input));
    return NULL;
}

static void note_other_members(struct trace *trace, struct input *input)
{
    AUTO_FREE char *first = xstrdup(input_member(input));
    const char *second = format_next_readable_member(input);
    if (second)
        trace_add_defect(trace, "several-in-zip",
                         "the zip holds more than one trace, and only %s was read. Unpack it to read %s", first,
                         second);
}

static struct error *analyse_nettrace(struct analysis *analysis, struct input *input)
{
    analysis->trace = trace_create();
    analysis->state = analysis->view->start(analysis->trace, &analysis->options);
    TRY(read_nettrace(analysis, input));
    if (input_member(input))
        note_other_members(analysis->trace, input);
    trace_finish(analysis->trace);
    TRY(analysis_check(analysis));

    analysis->report = analysis->view->finish(analysis->state);
    trace_warn(analysis->trace, analysis->report);
    if (report_is_not_recorded(analysis->report) && analysis->trace->is_whole)
        analysis->exit_code = ERROR_INPUT;
    return NULL;
}

static struct error *analyse_heap(struct analysis *analysis, struct input *input)
{
    TRY(heap_file_read(input, &analysis->heap));
    analysis->state = analysis->view->start_on_heap(analysis->heap, &analysis->options);
    TRY(analysis_check(analysis));
    analysis->report = analysis->view->finish(analysis->state);
    if (report_is_not_recorded(analysis->report))
        analysis->exit_code = ERROR_INPUT;
    if (report_is_incomplete(analysis->report))
        analysis->exit_code = ERROR_PARTIAL;
    return NULL;
}

// A format's first row is what it is, and any further row what else can be made of it.
static const struct reader {
    enum format format;
    enum input_kind kind;
    struct error *(*analyse)(struct analysis *analysis, struct input *input); // starts the view, and sets the report
} readers[] = {
    {FORMAT_NETTRACE, INPUT_TRACE, analyse_nettrace},
    {FORMAT_NETTRACE, INPUT_HEAP, analyse_heap},
    {FORMAT_GCDUMP, INPUT_HEAP, analyse_heap},
};

static const struct reader *choose_reader(enum format format, const struct view *view)
{
    const struct reader *chosen = NULL;
    for (const struct reader *reader = readers; reader < readers + COUNT_OF(readers); reader++)
        if (reader->format == format && (!chosen || (reader->kind == view->reads && view != &overview)))
            chosen = reader;
    if (!chosen)
        abort(); // every format has a row
    return chosen;
}

struct error *analysis_run_on(struct input *input, const struct view *view, const struct view_options *options,
                              struct analysis **out)
{
    enum format format;
    TRY(format_detect(input, &format));
    const struct reader *reader = choose_reader(format, view);
    TRY(view_for_input(view, reader->kind, input_name(input), &view));

    AUTO(analysis) struct analysis *analysis = NEW(struct analysis);
    *analysis = (struct analysis){.view = view, .options = *options};
    TRY(reader->analyse(analysis, input));
    *out = STEAL(analysis);
    return NULL;
}

struct error *analysis_run(const char *path, const struct view *view, const struct view_options *options,
                           struct analysis **out)
{
    AUTO(input) struct input *input = NULL;
    TRY(input_open(path, &input));
    return analysis_run_on(input, view, options, out);
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    report_destroy(analysis->report);
    if (analysis->state)
        analysis->view->destroy(analysis->state);
    trace_destroy(analysis->trace);
    heap_graph_destroy(analysis->heap);
    nettrace_parser_destroy(analysis->parser);
    free(analysis);
}

struct error *analysis_check(struct analysis *analysis)
{
    return analysis->view->check ? analysis->view->check(analysis->state) : NULL;
}
