// The latest values of a series. A zeroed one is empty and ready.
#pragma once

enum { HISTORY_LENGTH = 120 };

struct history {
    double values[HISTORY_LENGTH]; // oldest first; NaN where there was none
    unsigned count;
};

void history_add(struct history *history, double value);

// Or NaN.
double history_latest(const struct history *history);
