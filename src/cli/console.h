// Everything that is not a result: notes, warnings, progress and errors, on standard error. Text is made safe for a
// terminal here, so callers may pass names from a trace or a process as they are.
#pragma once
#include <stdbool.h>

#include "base/error.h"
#include "base/messenger.h"

void console_line(const char *format, ...) PRINTF(1, 2);
void console_note(const char *format, ...) PRINTF(1, 2);
void console_warning(const char *format, ...) PRINTF(1, 2);
void console_error(const struct error *err);

// For a `struct messenger`. Needs no context.
void console_deliver(void *context, enum message_kind kind, const char *text);

// One line that each call overwrites, and that any other message replaces. Shown only on a terminal.
void console_progress(const char *format, ...) PRINTF(1, 2);
void console_progress_end(void);

// Whether to use colour on a terminal: NO_COLOR and TERM=dumb say no.
bool console_allows_colour(void);
