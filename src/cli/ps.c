#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/show.h"
#include "target/survey.h"

// Text has a column of reasons only if there is one to give.
static struct table *add_table(struct report *report, const struct survey *survey)
{
    enum { REASON = 3 };
    static const struct column all[] = {
        {"pid", "PID", UNIT_ID, ROLE_KEY},    {"name", "Name"},       {"runtime", ".NET"},
        [REASON] = {"reason", "Unreachable"}, {"command", "Command"}, {"reachable", NULL},
    };
    struct column *columns = arena_copy(&report->arena, all, sizeof all);
    columns[REASON].title = NULL;
    array_each (candidate, survey)
        if (candidate->obstacle)
            columns[REASON] = all[REASON];
    return report_add_table(report, "processes", "", columns, COUNT_OF(all));
}

static void add_process(struct table *table, const struct candidate *candidate)
{
    const struct process *process = &candidate->process;
    const struct error *obstacle = candidate->obstacle;
    TABLE_ADD(table, value_integer(candidate_pid(candidate)), value_text(process->name ? process->name : "unknown"),
              value_text(process->runtime), value_text(obstacle ? obstacle->message : NULL),
              value_text(process->command), value_bool(!obstacle));
}

static struct error *run(void *arguments, struct invocation *call)
{
    (void)call;
    const struct show_args *args = arguments;
    SCOPED(survey) struct survey survey;
    survey_init(&survey);
    TRY(survey_ask(&survey, NS_PER_SECOND));

    AUTO(report) struct report *report = report_create("ps", NULL);
    struct table *table = add_table(report, &survey);
    array_each (candidate, &survey)
        add_process(table, candidate);
    if (!survey.count && args->format == SHOW_TEXT)
        console_line("No supported .NET processes were found");
    return show_report(report, args);
}

const struct command ps_command = {
    .name = "ps",
    .summary = "list .NET processes, in containers too",
    .groups = (const struct option_group[]){{"Options", show_options}, {0}},
    .args_size = sizeof(struct show_args),
    .defaults = &(const struct show_args){.is_listing = true},
    .run = run,
};
