// Prints a report, and holds the options that every command with a result shares.
#pragma once
#include "cli/command.h"
#include "render/render.h"

#define SHOW_ID(id, word) SHOW_##id,
enum show_format { RENDERERS(SHOW_ID) SHOW_FORMATS };

// Both by enum show_format. The names end in NULL.
extern const char *const show_format_names[];
extern const struct renderer *const show_renderers[SHOW_FORMATS];

struct show_args {
    enum show_format format;
    const char *output;
    const char *table;
    const char *sort;
    int64_t top; // 0 if not given

    // Set by the command, not by an option.
    int64_t start_unix_ns; // if not 0, times are also given by the wall clock
    bool is_listing;       // text has every row, and nothing but the rows unless it goes to a terminal
};

// --format and --output.
extern const struct option_spec show_options[];

// --top, --sort and --table, into the same struct.
extern const struct option_spec show_table_options[];

// How many rows of a table will be shown.
size_t show_row_limit(const struct show_args *args);

// Chooses, sorts and cuts the report's tables as asked.
struct error *show_arrange(struct report *report, const struct show_args *args);

// Arranges the report and writes it. Warnings that the format has no place for, or that go to
// a file, are printed on standard error.
struct error *show_report(struct report *report, const struct show_args *args);

void show_warnings(const struct report *report);
