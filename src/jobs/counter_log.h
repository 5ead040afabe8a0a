// Writes readings to a stream, or to a file that is valid after every flush: new rows and a new tail go over the old
// tail.
#pragma once
#include "base/error.h"
#include "base/messenger.h"
#include "render/compat/counter_rows.h"

struct counter_log;

// A file gets the format's extension unless it has it. It appears with the first flush, and sets an earlier one aside.
struct error *counter_log_create(const char *path, enum counter_format format, const struct messenger *messenger,
                                 struct counter_log **out);
void counter_log_destroy(struct counter_log *log);
DEFINE_AUTO(counter_log)

// Comes once, before the first reading.
void counter_log_begin(struct counter_log *log, const char *process);
void counter_log_add(struct counter_log *log, const struct reading *reading);

// After an error the file holds what it held before, and nothing more is written.
struct error *counter_log_flush(struct counter_log *log);
struct error *counter_log_finish(struct counter_log *log);

const char *counter_log_path(const struct counter_log *log);

// Those that have been written.
uint64_t counter_log_rows(const struct counter_log *log);
