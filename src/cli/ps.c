#include "base/units.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/remote.h"
#include "cli/show.h"
#include "target/survey.h"

struct ps_args {
    struct show_args show;
    struct remote_args remote;
};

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

static struct error *list_local(struct report *report, size_t *out_count)
{
    SCOPED(survey) struct survey survey;
    survey_init(&survey);
    TRY(survey_ask(&survey, NS_PER_SECOND));
    struct table *table = add_table(report, &survey);
    array_each (candidate, &survey)
        add_process(table, candidate);
    *out_count = survey.count;
    return NULL;
}

static struct error *list_remote(const struct remote_args *args, struct report *report, size_t *out_count)
{
    SCOPED(remote) struct remote remote = {0};
    TRY(remote_init(&remote, args));
    TRY(monitor_client_survey(remote.client));
    struct table *table = add_table(report, &(struct survey){0});
    array_each (process, &remote.client->processes)
        TABLE_ADD(table, value_integer(process->pid), value_text(process->app ? process->app : process->name),
                  value_text(process->runtime), value_text(NULL), value_text(process->command), value_bool(true));
    *out_count = remote.client->processes.count;
    return NULL;
}

static struct error *run(void *arguments, struct invocation *call)
{
    (void)call;
    const struct ps_args *args = arguments;
    AUTO(report) struct report *report = report_create("ps", NULL);
    size_t count = 0;
    TRY(remote_is_wanted(&args->remote) ? list_remote(&args->remote, report, &count) : list_local(report, &count));
    if (!count && args->show.format == SHOW_TEXT)
        console_line("No supported .NET processes were found");
    return show_report(report, &args->show);
}

const struct command ps_command = {
    .name = "ps",
    .summary = "list .NET processes, in containers too",
    .groups =
        (const struct option_group[]){{"Options", show_options}, REMOTE_GROUPS(offsetof(struct ps_args, remote)), {0}},
    .args_size = sizeof(struct ps_args),
    .defaults = &(const struct ps_args){.show.is_listing = true},
    .run = run,
};
