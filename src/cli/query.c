#include "jobs/query.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/dump_args.h"
#include "cli/report.h"
#include "cli/view_args.h"

struct query_args {
    struct show_args show;
    struct view_options view;
};

static const struct option_spec options[] = {
    {"top", 0, OPTION_INTEGER, offsetof(struct query_args, show.top), "N", "show N rows (text: 20; the others: all)",
     .min = 1, .max = INT64_MAX},
    {"raw-names", 0, OPTION_FLAG, offsetof(struct query_args, view.raw_names), NULL,
     "spell methods as the runtime does, not as C# does"},
    {"redact", 0, OPTION_FLAG, offsetof(struct query_args, view.redact), NULL, REDACT_HELP},
    DUMP_OPTIONS(struct query_args, view),
    {0},
};

static bool is_database(const char *path)
{
    return path && (text_has_extension(path, ".sqlite") || text_has_extension(path, ".sqlite3") ||
                    text_has_extension(path, ".db"));
}

static struct error *export(const char *path, struct query_args *args, struct query **out)
{
    const char *database = STEAL(args->show.output);
    TRY(query_export(path, database, &args->view, out));
    console_note("wrote %s", database);
    args->show.table = "tables";
    return NULL;
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct query_args *args = arguments;
    const char *path = call->operands.items[0], *sql = call->operands.count > 1 ? call->operands.items[1] : NULL;
    if (!sql && !args->show.top)
        args->show.top = INT64_MAX;
    if (!sql && args->show.format == SHOW_CSV)
        args->show.table = "columns";
    args->view.row_limit = show_row_limit(&args->show);

    if (sql && is_database(args->show.output))
        return error_hint(
            error_create(ERROR_INPUT, "%s would hold every table, so it takes no statement", args->show.output),
            "leave the statement out, or write its rows with --format csv -o rows.csv");

    AUTO(query) struct query *query = NULL;
    TRY(report_check_output(path, &args->show));
    if (is_database(args->show.output))
        TRY(export(path, args, &query));
    else
        TRY(sql ? query_run(path, sql, &args->view, &query) : query_describe(path, &args->view, &query));
    TRY(show_report(query->report, &args->show));
    if (report_is_incomplete(query->report))
        call->exit_code = ERROR_PARTIAL;
    return query_check(query);
}

const struct command query_command = {
    .name = "query",
    .summary = "run SQL over a recording",
    .operands = "FILE [SQL]",
    .min_operands = 1,
    .max_operands = 2,
    .groups = (const struct option_group[]){{"Options", show_options, offsetof(struct query_args, show)},
                                            {NULL, options},
                                            {0}},
    .details = "SQL is one SELECT, in SQLite's dialect. Without it, the tables and their columns are listed.\n"
               "An output whose name ends in .sqlite or .db is a database with all the tables.\n"
               "\n"
               "Examples:\n"
               "  clrlens query trace.nettrace\n"
               "  clrlens query trace.nettrace 'SELECT type, count(*) FROM exceptions GROUP BY 1'\n"
               "  clrlens query trace.nettrace -o trace.sqlite\n",
    .args_size = sizeof(struct query_args),
    .run = run,
};
