// The command table. Each command has a file of its own.
#pragma once
#include "cli/command.h"

extern const struct command clrlens_command;

// What a program of this name stands for: a link named dotnet-X for `clrlens X`, and any other for clrlens_command.
const struct command *command_for_program(const char *program);

extern const struct command complete_command, manual_command;
extern const struct command agent_list_command;
extern const struct command agent_new_command;
extern const struct command agent_profile_command;
extern const struct command agent_revoke_command;
extern const struct command agent_run_command;
extern const struct command hub_delete_command;
extern const struct command hub_get_command;
extern const struct command hub_list_command;
extern const struct command hub_token_command;
extern const struct command hub_upload_command;
extern const struct command schedule_list_command;
extern const struct command schedule_new_command;
extern const struct command schedule_remove_command;
extern const struct command counters_collect_command;
extern const struct command counters_list_command;
extern const struct command counters_monitor_command;
extern const struct command monitor_collect_command;
extern const struct command monitor_config_command;
extern const struct command monitor_generatekey_command;
extern const struct command hub_backup_command;
extern const struct command hub_examine_command;
extern const struct command hub_serve_command;
extern const struct command monitor_work_command;
extern const struct command ps_command;
extern const struct command gcdump_collect_command;
extern const struct command gcdump_convert_command;
extern const struct command gcdump_report_command;
extern const struct command diff_command;
extern const struct command dump_analyze_command;
extern const struct command dump_collect_command;
extern const struct command view_command;
extern const struct command doctor_command;
extern const struct command query_command;
extern const struct command report_command;
extern const struct command stack_report_command;
extern const struct command stack_symbolicate_command;
extern const struct command top_command;
extern const struct command trace_collect_command;
extern const struct command trace_collect_linux_command;
extern const struct command trace_convert_command;
extern const struct command trace_list_profiles_command;
extern const struct command trace_report_command;
