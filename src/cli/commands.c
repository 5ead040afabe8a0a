#include "cli/commands.h"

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

const struct command clrlens_command = {
    .name = "clrlens",
    .summary = "record and explain what a .NET process is doing",
    .subcommands =
        (const struct command *const[]){
            &ps_command,
            &report_command,
            &trace_command,
            NULL,
        },
    .details = "Start with:\n"
               "  clrlens ps\n"
               "  clrlens trace collect -p PID --duration 30s\n"
               "  clrlens report trace.nettrace\n",
};
