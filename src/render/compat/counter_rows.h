// Readings in the CSV and JSON layouts of `dotnet-counters collect`. Unlike there, times are ISO 8601 in UTC whatever
// the culture, text is quoted where it needs to be, and a value that is no number is null in JSON.
#pragma once
#include "model/reading.h"

// A file is its head, its rows and its tail. Times are those of the Unix clock.
struct counter_layout {
    const char *extension;
    void (*put_head)(struct buffer *out, const char *process, int64_t start_ns);
    void (*put_row)(struct buffer *out, const struct reading *reading, bool is_first);
    const char *tail;
};

enum counter_format { COUNTERS_CSV, COUNTERS_JSON };
extern const struct counter_layout counter_layouts[];

// One element of the JSON layout's Events.
void counter_put_json(struct buffer *out, const struct reading *reading);

// With every digit, so that it reads back exactly.
void counter_put_value(struct buffer *out, double value);
