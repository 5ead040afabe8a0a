// One value of one counter, from an EventCounter, a Meter or a file.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"

enum reading_kind {
    READING_LEVEL,    // how much there is: a gauge, or the mean of an EventCounter
    READING_RATE,     // how much was added within the interval
    READING_QUANTILE, // of a histogram's measurements within the interval; its last tag is Percentile=N
};

// Text is borrowed for the call that delivers it, and is never NULL.
struct reading {
    int64_t time_ns;
    const char *provider;
    const char *name;  // as --counters takes it: cpu-usage
    const char *title; // as Microsoft's tools show it: CPU Usage
    const char *unit;
    const char *tags, *meter_tags, *instrument_tags; // key=value,key=value
    enum reading_kind kind;
    bool from_meter;
    bool lacks_value; // the first of a Meter's rate, which has only a total
    double value;
    double total;        // of a Meter's rate so far; NaN if the source does not tell
    int64_t interval_ns; // 0 from a file, whose title is then the whole label
};

struct reading_sink {
    void *context;
    void (*add)(void *context, const struct reading *reading);
};

// "CPU Usage (%)", or for a rate "Exception Count (Count / 1 sec)".
void reading_put_label(const struct reading *reading, struct buffer *out);

// "[key=value;key=value]", or nothing without tags.
void reading_put_tags(const struct reading *reading, struct buffer *out);

// Equal for the readings of one series.
uint64_t reading_series_key(const struct reading *reading);

// The value, and for a rate how much that is each second.
double reading_per_second(const struct reading *reading);

// The bytes of an EventCounter that is in MB.
uint64_t reading_megabytes(const struct reading *reading);
