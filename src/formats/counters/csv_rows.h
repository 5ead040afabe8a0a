// Finds the five cells of each row of a counter CSV, whatever its separator, its quoting and the order of its columns.
#pragma once
#include "base/array.h"
#include "base/input.h"

enum counter_column { COLUMN_TIME, COLUMN_PROVIDER, COLUMN_NAME, COLUMN_TYPE, COLUMN_VALUE, COUNTER_COLUMNS };

// Start with `{input}`.
struct csv_rows {
    struct input *input;
    uint64_t line_number; // of the latest row's last line, from 1
    char separator;       // 0 until the header has come
    const char *missing;  // the title of a column that it lacks, or NULL

    size_t places[COUNTER_COLUMNS], width;
    struct buffer line, text, joined[2];
    ARRAY(size_t) starts; // of the cells in `text`
};

void csv_rows_deinit(struct csv_rows *rows);

// Whether a line of `head` is the header.
bool csv_rows_recognise(struct cursor head);

enum csv_row { CSV_END, CSV_ROW, CSV_MISFIT };

// Passes over all before the header, further headers, and empty rows. The cells last until the next call.
enum csv_row csv_rows_next(struct csv_rows *rows, const char *cells[static COUNTER_COLUMNS]);
