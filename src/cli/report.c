#include "cli/report.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "cli/target_options.h"
#include "cli/view_args.h"
#include "jobs/analyse.h"
#include "jobs/convert.h"
#include "jobs/doctor.h"
#include "jobs/inspection.h"
#include "jobs/live_memory.h"
#include "jobs/page.h"

enum { OVERVIEW_ROWS = 8 };

// First enum show_format, then enum convert_format but for nettrace.
#define WORD(id, word) #word,
static const char *const formats[] = {RENDERERS(WORD) EXPORTERS(WORD) NULL};
enum { FIRST_EXPORT = SHOW_FORMATS };

struct report_args {
    struct show_args show;
    int format;
    bool utc;
    struct view_args view;
    struct target_args target;
};

static const struct option_spec output_options[] = {
    {"format", 0, OPTION_CHOICE, offsetof(struct report_args, format), NULL,
     "the result's format (text); from speedscope on, only for stacks and heap", .choices = formats},
    {"output", 'o', OPTION_TEXT, offsetof(struct report_args, show.output), "FILE", "write the result there"},
    {"tree", 0, OPTION_FLAG, offsetof(struct report_args, view.options.tree), NULL,
     "show the call tree, with the hot path marked; --top counts its branches"},
    {"utc", 0, OPTION_FLAG, offsetof(struct report_args, utc), NULL,
     "give times by the wall clock, as --from and --to take them"},
    {0},
};

static const struct option_spec process_options[] = {
    {"force", 0, OPTION_FLAG, offsetof(struct report_args, view.options.force), NULL,
     "copy its heap although memory looks too short"},
    {0},
};

struct error *report_check_output(const char *path, const struct show_args *show)
{
    if (!show->output || file_is_stream(show->output) || !file_same(path, show->output))
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "the output would replace the trace itself, %s", path),
                      "give --output another name");
}

// The views that have a section, and those that never have one.
static bool is_worth_advice(const struct view *view, const struct report *report)
{
    const struct summary_field *ending = report_find_field(report, "end_reason");
    if (view == &memory_view || view == &trigger_threads_view)
        return ending && ending->value.kind == VALUE_TEXT &&
               (view == &memory_view || text_equal(ending->value.text, "trigger"));
    bool is_advised = view->reads != INPUT_TRACE || view == &info_view || view == &events_view;
    array_each (section, &report->sections)
        is_advised |= text_equal((*section)->view, view->name);
    return is_advised;
}

static void advise(const struct analysis *analysis, const char *path)
{
    struct report *report = analysis->report;
    SCOPED(buffer) struct buffer advice = {0};
    buffer_puts(&advice, "More: clrlens report ");
    text_put_shell_word(&advice, text_equal(path, "-") ? "FILE" : path);
    buffer_puts(&advice, " VIEW, where VIEW is one of");
    for (const struct view *const *view = named_views; *view; view++)
        if (analysis_offers(analysis, *view) && is_worth_advice(*view, report))
            buffer_printf(&advice, " %s,", (*view)->name);
    advice.size--; // the last comma
    report->advice = arena_strdup(&report->arena, buffer_text(&advice));
}

static struct name_list behind_first(struct name_list paths)
{
    return (struct name_list){paths.items + 1, paths.count - 1};
}

// The doctor reads each file once more, and all of it.
static bool can_examine(struct name_list paths, const struct selection_request *selection)
{
    for (size_t i = 0; i < paths.count; i++)
        if (file_is_stream(paths.items[i]))
            return false;
    return !selection->from.kind && !selection->to.kind && !selection->process;
}

struct error *report_page(struct name_list paths, const struct view *view, const struct view_options *options,
                          const char *output, struct invocation *call)
{
    AUTO(output) struct output *out = NULL;
    AUTO(report) struct report *findings = NULL;
    AUTO(error) struct error *undiagnosed = NULL;
    TRY(output_open(output, &out));
    if (view == &overview && can_examine(paths, &options->selection))
        undiagnosed = doctor_examine(
            &(struct doctor_request){paths, options->redact, .sysroot = options->sysroot, .dac = options->dac},
            &findings);
    TRY(page_write(&(struct page_request){paths, findings, NULL, *options, view, &call->exit_code}, out));
    if (undiagnosed) {
        AUTO_FREE char *cause = error_describe(undiagnosed);
        console_warning("the page has no findings: %s", cause);
    } else if (view == &overview && !findings) {
        console_note("the page has no findings, which need whole files and no pipe");
    }
    return output_commit(out);
}

static struct error *report_files(struct name_list paths, const struct view *view, const struct view_options *given,
                                  const struct show_args *shown, bool utc, struct invocation *call)
{
    struct show_args show = *shown;
    // Whoever arranges the tables gets a page of just those.
    if (show.format == SHOW_HTML && !show.top && !show.sort && !show.table && !utc)
        return report_page(paths, view, given, show.output, call);
    if (view == &overview && show_row_limit(&show) != SIZE_MAX && !show.top)
        show.top = OVERVIEW_ROWS;
    struct view_options options = *given;
    options.row_limit = show_row_limit(&show);
    options.sort = show.sort;

    AUTO(input) struct input *input = NULL;
    AUTO(analysis) struct analysis *analysis = NULL;
    TRY(input_open(paths.items[0], &input));
    TRY(analysis_run_on(input, behind_first(paths), view, &options, &analysis));
    if (view == &overview && analysis->view->reads != INPUT_COUNTERS)
        advise(analysis, paths.count > 1 ? "-" : paths.items[0]);
    show.start_unix_ns = utc && analysis->trace && paths.count == 1 ? analysis->trace->header.start_unix_ns : 0;
    if (utc && !show.start_unix_ns)
        return error_create(ERROR_INPUT, "--utc needs a single trace, with a wall clock");
    TRY(show_report(analysis->report, &show));
    call->exit_code = analysis->exit_code;
    return analysis_check(analysis);
}

struct error *report_file(const char *path, const struct view *view, const struct view_options *given,
                          const struct show_args *shown, struct invocation *call)
{
    TRY(report_check_output(path, shown));
    return report_files((struct name_list){&path, 1}, view, given, shown, false, call);
}

static struct error *export_stacks(struct name_list paths, const struct view *view, const struct report_args *args,
                                   struct invocation *call)
{
    const struct view_options *options = &args->view.options;
    if ((options->tree && !view->profile) || options->interval_ns || args->utc || args->show.top || args->show.sort ||
        args->show.table)
        return error_create(
            ERROR_INPUT,
            "--format %s holds every stack: --tree, --interval, --utc, --top, --sort and --table do not apply",
            formats[args->format]);
    struct conversion conversion = {
        paths.items[0], args->show.output, CONVERT_NETTRACE + 1 + args->format - FIRST_EXPORT,
        view,           *options,          behind_first(paths)};
    AUTO(report) struct report *notes = NULL;
    TRY(convert_run(&conversion, &notes));
    show_warnings(notes);
    call->exit_code = report_is_incomplete(notes) ? ERROR_PARTIAL : 0;
    return NULL;
}

static struct error *find_process_view(const struct report_args *args, const struct invocation *call,
                                       const struct view **out)
{
    if (call->operands.count > 1)
        return error_create(ERROR_INPUT, "a report is of a process or of files, and both are given");
    TRY(view_find(call->operands.items[0], out));
    if (*out != &memory_view && !inspection_has_view(*out))
        return error_hint(error_create(ERROR_UNSUPPORTED, "the %s view does not read a running process", (*out)->name),
                          "record it first, with `clrlens trace collect`");
    if (args->view.from || args->view.to || args->utc)
        return error_create(ERROR_INPUT, "a running process is reported as it is now, so it has no times to choose");
    if (args->view.options.sysroot || (args->view.options.dac && *out == &memory_view))
        return error_create(ERROR_INPUT, "%s is for a dump", args->view.options.sysroot ? "--sysroot" : "--dac");
    if (args->format >= FIRST_EXPORT)
        return error_hint(
            error_create(ERROR_INPUT, "--format %s does not apply to a running process", formats[args->format]),
            "take a dump or a snapshot, and report on that");
    return NULL;
}

static struct error *report_paused(const struct target_spec *spec, const struct view *view, struct report_args *args,
                                   struct invocation *call)
{
    AUTO(analysis) struct analysis *analysis = NULL;
    args->view.options.row_limit = show_row_limit(&args->show);
    args->view.options.sort = args->show.sort;
    TRY(inspection_of_process(spec, view, &args->view.options, &(struct messenger){console_deliver}, &analysis));
    call->exit_code = analysis->exit_code;
    return show_report(analysis->report, &args->show);
}

static struct error *report_process(struct report_args *args, struct invocation *call)
{
    SCOPED(view_request) struct view_request request = {&args->view};
    struct target_spec spec;
    AUTO(report) struct report *report = NULL;
    TRY(find_process_view(args, call, &request.view));
    TRY(view_request_settle(&request, request.view));
    TRY(target_args_resolve(&args->target, call, &spec));
    args->show.format = (enum show_format)args->format;
    if (request.view != &memory_view)
        return report_paused(&spec, request.view, args, call);
    TRY(live_memory_report(&spec, &(struct messenger){console_deliver}, &report));
    return show_report(report, &args->show);
}

// With no process named, `report memory` means the only one.
static bool is_about_process(const struct report_args *args, const struct invocation *call)
{
    const struct target_spec *spec = &args->target.spec;
    return spec->pid || spec->name || spec->port || args->target.router ||
           (call->operands.count == 1 && text_equal(call->operands.items[0], memory_view.name) &&
            access(memory_view.name, F_OK) < 0);
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct report_args *args = arguments;
    if (is_about_process(args, call))
        return report_process(args, call);
    if (args->view.options.force)
        return error_create(ERROR_INPUT, "--force is for a running process");
    SCOPED(view_request)
    struct view_request request = {&args->view, call->operands, .is_export = args->format >= FIRST_EXPORT};
    TRY(view_request_settle(&request, &overview));
    for (size_t i = 0; i < request.paths.count; i++)
        TRY(report_check_output(request.paths.items[i], &args->show));
    if (request.is_export)
        return export_stacks(request.paths, request.view, args, call);
    args->show.format = (enum show_format)args->format;
    return report_files(request.paths, request.view, &args->view.options, &args->show, args->utc, call);
}

static void describe(struct buffer *out)
{
    buffer_puts(out, "FILE is told by its content, and may be gzip or zip; - is standard input. Several traces are "
                     "laid end to\nend. With no view, an overview.\n\nViews:\n");
    for (const struct view *const *view = named_views; *view; view++)
        if ((*view)->summary)
            help_put_entry(out, (*view)->name, (*view)->summary);
}

const struct command report_command = {
    .name = "report",
    .summary = "explain a recording",
    .operands = "FILE... [VIEW]",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .describe = describe,
    .groups = (const struct option_group[]){{"Output", output_options},
                                            {NULL, show_table_options, offsetof(struct report_args, show)},
                                            VIEW_OPTION_GROUPS(offsetof(struct report_args, view)),
                                            {"A running process, in place of FILE", target_choice_options,
                                             offsetof(struct report_args, target)},
                                            {NULL, process_options},
                                            {0}},
    .details = "Examples:\n"
               "  clrlens report trace.nettrace\n"
               "  clrlens report trace.nettrace cpu --tree\n"
               "  clrlens report trace.nettrace cpu --my-code --from 12s --to 15s\n"
               "  clrlens report trace.nettrace gc --sort pause_ms\n"
               "  clrlens report trace.nettrace events --event ExceptionThrown --format json\n"
               "  clrlens report heap.gcdump roots --type Order\n"
               "  clrlens report app.dmp async\n"
               "  clrlens report -p 4312 locks\n"
               "  clrlens report -p 4312 memory\n",
    .args_size = sizeof(struct report_args),
    .defaults = &(const struct report_args){.view = VIEW_ARGS_DEFAULTS, .target = TARGET_ARGS_DEFAULTS},
    .run = run,
};
