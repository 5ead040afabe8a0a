// What there is to say of a series of values, in a fixed amount of memory. A zeroed one is empty and ready.
//
// Values count by their order and not by their time, so a series reads the same when its times have been rounded.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

enum { SERIES_BUCKETS = 24 };

struct series {
    uint64_t count;
    double min, max, first, last;
    double mean, spread, covariance; // with the order; running, after Welford
    double buckets[SERIES_BUCKETS];  // sums
    uint64_t bucket_width;           // in values, less one
    int64_t first_ns, last_ns;
    uint64_t steps_back; // in time
};

// Ignores a value that is not finite.
void series_add(struct series *series, int64_t time_ns, double value);

// The rest need at least one value. A series that was given from its latest to its earliest is turned round.
double series_last(const struct series *series);

// From the start to the end of the straight line that fits best.
double series_change(const struct series *series);

// "rising", "falling" or "steady"; NULL for too few values to tell a slope from chance.
const char *series_trend(const struct series *series);

// Whether its values came in the order of time, either way. If not, only its extremes and mean tell anything.
bool series_is_ordered(const struct series *series);

void series_put_sparkline(const struct series *series, struct buffer *out);
