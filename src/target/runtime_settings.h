// What a runtime was told at its start, by its environment and its runtimeconfig.json, without asking the process.
#pragma once
#include "target/process.h"

// The text of its runtimeconfig.json, which a single-file app has inside; or NULL.
const char *runtime_settings_read(const struct process *process, struct buffer *out);

// Where the value of `key` begins in that text, behind any quote; or NULL. `json` may be NULL.
const char *runtime_settings_find(const char *json, const char *key);

// Appends those that bear on speed, as OWN_RECORDING_STARTED gives them. The environment's come first, since they win.
// Native AOT counts as the setting PublishAot.
void runtime_settings_describe(const struct process *process, struct buffer *out);
