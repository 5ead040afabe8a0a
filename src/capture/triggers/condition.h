// What --start-when and --stop-when wait for. docs/triggers.md gives the syntax and each condition's cost.
#pragma once
#include "base/array.h"
#include "base/buffer.h"
#include "capture/providers.h"

enum condition_kind {
    CONDITION_COUNTER,   // cpu-usage>80 for 10s, MyApp[queue-length]<1
    CONDITION_MEMORY,    // memory>80%, memory>2GiB
    CONDITION_GC_PAUSE,  // gc-pause>100ms
    CONDITION_REQUEST,   // request>2s, request[/api/*]>2s
    CONDITION_EXCEPTION, // exception=TimeoutException
};

enum dimension { DIMENSION_NONE, DIMENSION_PERCENT, DIMENSION_BYTES, DIMENSION_NS };

struct condition {
    enum condition_kind kind;
    const char *text;     // as the user wrote it
    const char *provider; // of a counter
    const char *name;     // a counter's; or a pattern for a request's path or an exception's type
    bool is_below, or_equal;
    double limit;
    enum dimension dimension; // with none, the limit is in the counter's own unit
    int64_t for_ns;           // how long it has to hold
};

// Any one of them fires. A zeroed list is empty and ready.
struct conditions {
    ARRAY(struct condition) all;
    struct arena arena;
};

void conditions_deinit(struct conditions *conditions);

// The error has an example as its hint.
struct error *conditions_add(struct conditions *conditions, const char *text);

// "cpu-usage>80 or request>2s"
void conditions_describe(const struct conditions *conditions, struct buffer *out);

// Adds the providers of the events that they need. With `with_counters`, also those that show a reader of the recording
// how their EventCounters went.
void conditions_add_providers(const struct conditions *conditions, bool with_counters, struct provider_list *providers);

// Whether one of them needs events of this type.
bool conditions_care(const struct conditions *conditions, const struct event_type *type);

bool condition_cares(const struct condition *condition, const struct event_type *type);
bool condition_is_met_by(const struct condition *condition, double value);

// What one of a counter's `unit` is in the condition's dimension, or 0 if they measure different things.
double condition_scale(const struct condition *condition, const char *unit);
