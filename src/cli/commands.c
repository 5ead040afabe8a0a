#include "cli/commands.h"

#include "base/text.h"

static const struct command trace_command = {
    .name = "trace",
    .summary = "record and convert traces, as dotnet-trace does",
    .subcommands =
        (const struct command *const[]){
            &trace_collect_command,
            &trace_convert_command,
            &trace_report_command,
            &trace_list_profiles_command,
            &ps_command,
            &trace_collect_linux_command,
            NULL,
        },
};

static const struct command counters_command = {
    .name = "counters",
    .summary = "watch and record counters, as dotnet-counters does",
    .subcommands =
        (const struct command *const[]){
            &counters_monitor_command,
            &counters_collect_command,
            &counters_list_command,
            &ps_command,
            NULL,
        },
};

static const struct command stack_command = {
    .name = "stack",
    .summary = "print every thread's stack, as dotnet-stack does",
    .subcommands =
        (const struct command *const[]){&stack_report_command, &ps_command, &stack_symbolicate_command, NULL},
};

static const struct command gcdump_command = {
    .name = "gcdump",
    .summary = "take snapshots of a heap, as dotnet-gcdump does",
    .subcommands =
        (const struct command *const[]){
            &gcdump_collect_command,
            &gcdump_report_command,
            &gcdump_convert_command,
            &ps_command,
            NULL,
        },
};

static const struct command dump_command = {
    .name = "dump",
    .summary = "collect and analyse dumps, as dotnet-dump does",
    .subcommands = (const struct command *const[]){&dump_collect_command, &dump_analyze_command, &ps_command, NULL},
};

static const struct command monitor_command = {
    .name = "monitor",
    .summary = "serve diagnostics over HTTP and collect them by rules, as dotnet-monitor does",
    .subcommands =
        (const struct command *const[]){
            &monitor_collect_command,
            &monitor_generatekey_command,
            &monitor_config_command,
            &monitor_work_command,
            NULL,
        },
};

static const struct command hub_command = {
    .name = "hub",
    .summary = "keep and compare the profiles of many hosts",
    .subcommands =
        (const struct command *const[]){
            &hub_serve_command,
            &hub_upload_command,
            &hub_list_command,
            &hub_get_command,
            &hub_delete_command,
            &hub_token_command,
            &hub_backup_command,
            &hub_examine_command,
            NULL,
        },
};

static const struct command agent_command = {
    .name = "agent",
    .summary = "profile a machine's processes on schedules, for a hub or for Pyroscope",
    .subcommands =
        (const struct command *const[]){
            &agent_run_command,
            &agent_new_command,
            &agent_list_command,
            &agent_revoke_command,
            &agent_profile_command,
            NULL,
        },
};

static const struct command schedule_command = {
    .name = "schedule",
    .summary = "tell a hub's agents what to profile, and how often",
    .subcommands =
        (const struct command *const[]){&schedule_new_command, &schedule_list_command, &schedule_remove_command, NULL},
};

const struct command clrlens_command = {
    .name = "clrlens",
    .summary = "record and explain what a .NET process is doing",
    .subcommands =
        (const struct command *const[]){
            &ps_command,
            &doctor_command,
            &top_command,
            &report_command,
            &view_command,
            &diff_command,
            &query_command,
            &trace_command,
            &counters_command,
            &stack_command,
            &gcdump_command,
            &dump_command,
            &monitor_command,
            &hub_command,
            &agent_command,
            &schedule_command,
            &manual_command,
            &complete_command,
            NULL,
        },
    .details = "Start with:\n"
               "  clrlens ps\n"
               "  clrlens doctor PID\n"
               "  clrlens trace collect -p PID --duration 30s\n"
               "  clrlens report trace.nettrace\n",
};

const struct command *command_for_program(const char *program)
{
    static const char prefix[] = "dotnet-";
    const struct command *tool =
        text_starts_with(program, prefix) ? command_find(&clrlens_command, program + strlen(prefix)) : NULL;
    return tool && tool->subcommands ? tool : &clrlens_command;
}
