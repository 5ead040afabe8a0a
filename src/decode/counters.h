// The events of EventCounters and of Meters, as readings.
//
// A runtime sends each value to every session that has the provider on, whoever asked for it. So a reading's interval
// is the one that is in force, which need not be ours.
#pragma once
#include "base/interner.h"
#include "model/event.h"
#include "model/reading.h"

#define METRICS_PROVIDER "System.Diagnostics.Metrics"

enum meter_trouble {
    METER_ERROR,        // the detail is an exception, from the runtime or from a callback of the app
    METER_SERIES_LIMIT, // further series are left out
    METER_HISTOGRAM_LIMIT,
    METER_TAKEN,          // a session does not share; the detail is its id
    METER_OTHER_SETTINGS, // the shared session has other limits or another interval; the detail is the client's id
};

struct counter_listener {
    void *context;
    void (*reading)(void *context, const struct reading *reading);
    // Optional. `is_reported` if some session has asked for its values.
    void (*instrument)(void *context, const char *meter, const char *name, bool is_reported);
    void (*trouble)(void *context, enum meter_trouble trouble, const char *detail);
};

enum { COUNTER_TEXTS = 12 };

// The caller fills in the listener, and zeroes the rest.
struct counter_decoder {
    struct counter_listener listener;
    int64_t meter_interval_ns;
    struct map instrument_tags; // an instrument's id -> its meter's tags and its own, as a pair of ids in `tags`
    struct interner tags;
    struct buffer texts[COUNTER_TEXTS]; // of the event at hand
    size_t text_count;
};

void counter_decoder_deinit(struct counter_decoder *decoder);
bool counter_decoder_wants(const struct event_type *type);
void counter_decoder_take(struct counter_decoder *decoder, const struct event *event);

// What a trouble means for the readings, as a sentence. NULL for those that only concern whoever opens a session.
const char *meter_trouble_describe(enum meter_trouble trouble);
