#include "analysis/heap/histogram.h"
#include "cli/commands.h"
#include "cli/dump_args.h"
#include "cli/gcdump_console.h"
#include "cli/report.h"
#include "cli/target_options.h"
#include "jobs/heap_file.h"
#include "render/compat/heap_stat.h"

struct report_args {
    struct clr_options dump;
    struct target_args target;
    struct heap_snapshot_options snapshot;
    struct show_args show;
    int type;
};

#define FIELD(name) offsetof(struct report_args, name)

static const char *const report_types[] = {"heapstat", NULL};

static const struct option_spec options[] = {
    {"report-type", 't', OPTION_CHOICE, FIELD(type), NULL, "types by bytes: the only one", .choices = report_types},
    DUMP_OPTIONS(struct report_args, dump),
    {0},
};

static const struct option_spec snapshot_options[] = {
    {"timeout", 0, OPTION_DURATION, FIELD(snapshot.timeout_ns), "DURATION",
     "give up after this long (30s, and more for a large heap)"},
    {"force", 0, OPTION_FLAG, FIELD(snapshot.force), NULL, "although the process is short of memory"},
    {0},
};

// Unlike other commands, this one never picks a process by itself: a forgotten file name must not pause a service.
static struct error *get_graph(const struct report_args *args, const struct invocation *call, struct heap_graph **out)
{
    struct target_spec spec;
    TRY(target_args_resolve(&args->target, call, &spec));
    bool has_process = spec.pid || spec.name || spec.port;
    if (has_process == (call->operands.count > 0))
        return error_hint(error_create(ERROR_INPUT, "`%s` needs either a file or a process", call->name),
                          "write `%s FILE`, or `%s -p PID`", call->name, call->name);
    if (!has_process) {
        TRY(report_check_output(call->operands.items[0], &args->show));
        return heap_file_load(call->operands.items[0], &args->dump, out);
    }
    TRY(heap_file_refuse_dump_options(&args->dump, "a process"));
    SCOPED(series_console) struct series_console console = {0};
    TRY(series_console_init(&console, &spec));
    return gcdump_console_take(&console, &args->snapshot, out);
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct report_args *args = arguments;
    AUTO(heap_graph) struct heap_graph *graph = NULL;
    TRY(get_graph(args, call, &graph));
    AUTO(report) struct report *report = heap_histogram(graph);
    call->exit_code = heap_is_complete(graph) ? 0 : ERROR_PARTIAL;
    if (args->show.format != SHOW_TEXT)
        return show_report(report, &args->show);

    struct show_args show = args->show;
    show.is_listing = true;
    AUTO(output) struct output *out = NULL;
    TRY(show_arrange(report, &show));
    TRY(output_open(show.output, &out));
    render_heap_stat(report, out);
    TRY(output_commit(out));
    show_warnings(report);
    return NULL;
}

const struct command gcdump_report_command = {
    .name = "report",
    .summary = "list the types of a snapshot, or of a process's heap, by bytes",
    .operands = "[FILE]",
    .max_operands = 1,
    .groups =
        (const struct option_group[]){{NULL, options},
                                      {NULL, show_options, FIELD(show)},
                                      {NULL, show_table_options, FIELD(show)},
                                      {"In place of a file, a new snapshot", target_choice_options, FIELD(target)},
                                      {NULL, snapshot_options},
                                      {0}},
    .details = "`clrlens report FILE` has retained sizes, roots and leaks.\n",
    .args_size = sizeof(struct report_args),
    .defaults = &(const struct report_args){.target = TARGET_ARGS_DEFAULTS},
    .run = run,
};
