// Picks the running process that the user means. Call candidate_deinit afterwards, also after an error.
#pragma once
#include "target/survey.h"

// After an error, `out->process` still describes the process, if there is one.
struct error *choose_by_pid(pid_t pid, struct candidate *out);

// Without a name, the only .NET process.
struct error *choose_by_name(const char *name, struct candidate *out);
