#include "model/history.h"

#include <math.h>
#include <string.h>

void history_add(struct history *history, double value)
{
    if (history->count == HISTORY_LENGTH)
        memmove(history->values, history->values + 1, --history->count * sizeof value);
    history->values[history->count++] = value;
}

double history_latest(const struct history *history)
{
    return history->count ? history->values[history->count - 1] : NAN;
}
