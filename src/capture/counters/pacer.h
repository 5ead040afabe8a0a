// Brings readings to the interval that was asked for, when another listener has made them come faster: rates are summed
// and levels averaged. Quantiles cannot be merged, so they pass as they come.
#pragma once
#include "base/array.h"
#include "base/map.h"
#include "model/reading.h"

// The caller fills in the first, and zeroes the rest.
struct pacer {
    int64_t interval_ns;
    ARRAY(struct pacer_series) series;
    struct map numbers; // series key -> index + 1
};

void pacer_deinit(struct pacer *pacer);

// Returns whether an interval is complete, and then `reading` stands for all of it.
bool pacer_take(struct pacer *pacer, struct reading *reading);
