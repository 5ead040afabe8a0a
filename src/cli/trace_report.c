#include "base/text.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/view_args.h"
#include "jobs/analyse.h"
#include "render/compat/top_n.h"

static const char *const report_types[] = {"cpu", "gc-collect", "gc-verbose", NULL};
static const struct view *const report_views[] = {&cpu_view, &gc_view, &gc_and_alloc_view};

struct trace_report_args {
    struct show_args show;
    int type; // an index in `report_types`, or -1
    int64_t number;
    bool redact, inclusive, verbose;
};

static const struct option_spec options[] = {
    {"report-type", 0, OPTION_CHOICE, offsetof(struct trace_report_args, type), NULL,
     "the view `cpu`, the view `gc`, or `gc` with `alloc`", .choices = report_types},
    {"redact", 0, OPTION_FLAG, offsetof(struct trace_report_args, redact), NULL, REDACT_HELP},
    {0},
};

static const struct option_spec top_n_options[] = {
    {"number", 'n', OPTION_INTEGER, offsetof(struct trace_report_args, number), "N", "how many methods (5)", .min = 1,
     .max = INT32_MAX},
    {"inclusive", 0, OPTION_FLAG, offsetof(struct trace_report_args, inclusive), NULL,
     "rank a method by its time with its callees'"},
    {"verbose", 'v', OPTION_FLAG, offsetof(struct trace_report_args, verbose), NULL, "do not shorten names"},
    {0},
};

static struct error *run_top_n(const char *path, const struct trace_report_args *args)
{
    struct show_args show = args->show;
    show.top = args->number ? args->number : show.top ? show.top : 5;
    show.sort = show.sort ? show.sort : args->inclusive ? "total" : "self";

    AUTO(analysis) struct analysis *analysis = NULL;
    TRY(report_check_output(path, &show));
    TRY(analysis_run(path, &samples_view, &(struct view_options){.raw_names = true}, &analysis));
    if (report_is_not_recorded(analysis->report)) {
        show_warnings(analysis->report);
        return error_create(ERROR_INPUT, "%s has no samples to rank methods by", path);
    }
    if (show.format != SHOW_TEXT)
        return show_report(analysis->report, &show);

    AUTO(output) struct output *out = NULL;
    TRY(show_arrange(analysis->report, &show));
    TRY(output_open(show.output, &out));
    render_top_n(report_find_table(analysis->report, "methods"), &(struct top_n_style){args->inclusive, args->verbose},
                 out);
    TRY(output_commit(out));
    show_warnings(analysis->report);
    return NULL;
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct trace_report_args *args = arguments;
    const char *path = call->operands.items[0];
    bool is_top_n = call->operands.count > 1;
    if (is_top_n && !text_same(call->operands.items[1], "topN"))
        return error_hint(
            error_create(ERROR_INPUT, "`%s` has no report called '%s'", call->name, call->operands.items[1]),
            "use topN or --report-type; for the other views, `clrlens report FILE VIEW`");
    if (is_top_n && args->type >= 0)
        return error_create(ERROR_INPUT, "topN and --report-type are two reports: choose one");
    if (is_top_n)
        return run_top_n(path, args);
    if (args->number || args->inclusive || args->verbose)
        return error_hint(error_create(ERROR_INPUT, "-n, --inclusive and --verbose belong to topN"),
                          "write `%s FILE topN`", call->name);
    return report_file(path, args->type < 0 ? &overview : report_views[args->type],
                       &(struct view_options){.redact = args->redact}, &args->show, call);
}

const struct command trace_report_command = {
    .name = "report",
    .summary = "rank a trace's methods, or report on its CPU time or collections",
    .operands = "FILE [topN]",
    .min_operands = 1,
    .max_operands = 2,
    .groups = (const struct option_group[]){{NULL, options},
                                            {NULL, show_options, offsetof(struct trace_report_args, show)},
                                            {NULL, show_table_options, offsetof(struct trace_report_args, show)},
                                            {"topN", top_n_options},
                                            {0}},
    .details = "`clrlens report` has more views.\n",
    .args_size = sizeof(struct trace_report_args),
    .defaults = &(const struct trace_report_args){.type = -1},
    .run = run,
};
