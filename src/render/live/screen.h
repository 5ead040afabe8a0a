// One frame of a screen that is redrawn: lines of exactly its width, and no more than its height.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "model/history.h"

enum ink { INK_PLAIN, INK_BOLD, INK_FAINT, INK_INVERSE, INK_CHART, INK_ALARM };

// The caller fills in the first three, and zeroes the rest.
struct screen {
    unsigned width, height;
    bool colour;
    unsigned row, column;
    struct buffer text; // for a terminal whose cursor is at the top left
};

void screen_deinit(struct screen *screen);

// Each makes its text safe for a terminal, and shortens it to the room that is left.
void screen_put(struct screen *screen, enum ink ink, const char *format, ...) PRINTF(3, 4);
void screen_put_left(struct screen *screen, enum ink ink, unsigned width, const char *text);
void screen_put_right(struct screen *screen, enum ink ink, unsigned width, const char *text);

// Ends the line. Lines below the screen are dropped.
void screen_next_line(struct screen *screen);

// Leaves lines empty until only `count` are left.
void screen_skip_to_last(struct screen *screen, unsigned count);

// As many of the latest as fit, as a sparkline that grows from the right.
void screen_put_history(struct screen *screen, unsigned width, const struct history *history);
