// The service's log, as the `Logging` settings want it. Text is made safe here, so callers pass names as they are.
#pragma once
#include "monitor/settings/settings.h"

// Those of .NET, in its order.
enum log_level { LOG_TRACE, LOG_DEBUG, LOG_INFORMATION, LOG_WARNING, LOG_ERROR, LOG_CRITICAL, LOG_NONE };
extern const char *const log_level_names[];
extern const char *const log_level_abbreviations[];

extern const struct setting_spec journal_settings[];

struct journal {
    enum log_level threshold, stderr_threshold;
    enum { JOURNAL_SIMPLE, JOURNAL_JSON, JOURNAL_SYSTEMD } format;
    char time_format[64]; // as .NET spells one; empty for no time
    bool is_utc;
};

// `logging` may be NULL, and is not kept.
void journal_init(struct journal *journal, const struct setting *logging);

void journal_say(const struct journal *journal, enum log_level level, const char *format, ...) PRINTF(3, 4);

// The same, followed by the causes and the hint. Takes over `err`.
void journal_fail(const struct journal *journal, enum log_level level, struct error *err, const char *format, ...)
    PRINTF(4, 5);

struct messenger journal_messenger(struct journal *journal);
