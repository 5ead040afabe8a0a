// Runs a recording for a user at a console: the keys and signals that stop it, its progress, and the closing words.
#pragma once
#include "jobs/convert.h"
#include "jobs/record.h"

// Afterwards converts the trace to `format`, unless that is nettrace. The exit code is a launched command's.
struct error *record_console_run(const struct record_options *options, enum convert_format format, int *out_exit_code);

// That conversion alone, to a file beside the trace.
struct error *record_console_convert(const char *trace, enum convert_format format);
