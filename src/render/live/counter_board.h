// What `counters monitor` shows: each series with its latest value, on a screen or as a line for each reading.
//
// As in dotnet-counters, a Meter's counter is shown as its running total.
#pragma once
#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "model/reading.h"
#include "render/live/screen.h"

// The caller fills in the first two, and zeroes the rest.
struct counter_board {
    bool shows_deltas, abbreviates;
    unsigned scroll; // lines that are hidden above; drawing keeps it within bounds
    ARRAY(struct board_row *) rows;
    struct map by_series; // -> index + 1
    struct arena arena;
};

void counter_board_deinit(struct counter_board *board);

// If `line` is not NULL, appends time, provider, name and value to it, separated by tabs.
void counter_board_add(struct counter_board *board, const struct reading *reading, struct buffer *line);

// Fills the screen from its present line, but for the last `spare` lines.
void counter_board_draw(struct counter_board *board, struct screen *screen, unsigned spare);
