// Runs `trace collect --children` for a user at a console, with a line for each recording.
#pragma once
#include "jobs/record.h"

// `filter` is a regular expression, or empty. The exit code is the command's.
struct error *children_console_run(const struct record_options *options, const char *filter, int *out_exit_code);
