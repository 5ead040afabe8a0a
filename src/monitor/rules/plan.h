// Collection rules as the settings give them, with their templates and defaults filled in. They point into the
// settings.
#pragma once
#include "base/array.h"
#include "monitor/order.h"

extern const struct setting_spec rule_settings[], rule_default_settings[], rule_template_settings[];

enum trigger_kind {
    TRIGGER_STARTUP,
    TRIGGER_COUNTER, // stays beyond a threshold for the whole window
    TRIGGER_METER,   // likewise
    TRIGGER_EXCEPTION_RATE,
    TRIGGER_REQUEST_COUNT,
    TRIGGER_REQUEST_DURATION,
    TRIGGER_RESPONSE_STATUS,
};

struct trigger_plan {
    enum trigger_kind kind;
    const struct setting *settings; // or NULL
    int64_t window_ns;
    const char *source, *name; // of a counter or an instrument; or NULL
    double above, below;       // NaN where there is none
    int64_t percentile;        // or -1
    int64_t count;             // of requests
    int64_t slow_ns;
};

enum action_kind { ACTION_COLLECT, ACTION_EXECUTE, ACTION_SET_VARIABLE, ACTION_GET_VARIABLE };

struct action_plan {
    enum action_kind kind;
    enum order_kind order;
    const char *type, *name;        // `name` may be NULL
    const struct setting *settings; // or NULL
    const struct setting *egress;   // for ACTION_COLLECT
    bool is_awaited;
};

struct rule_plan {
    const char *name;
    ARRAY(const struct setting *) filters;
    struct trigger_plan trigger;
    ARRAY(struct action_plan) actions;
    int64_t action_count;
    int64_t window_ns, duration_ns; // or 0
    struct buffer definition;       // equal for rules that are the same
};

struct rule_plans {
    struct rule_plan *items;
    size_t count, capacity;
};

// After settings_check. Call rule_plans_deinit after an error too.
struct error *rule_plans_read(struct rule_plans *plans, struct setting *root, const struct messenger *messenger);
void rule_plans_deinit(struct rule_plans *plans);

// "404" or "500-599". False if it is neither.
bool status_range_parse(const char *text, unsigned *out_low, unsigned *out_high);

// As settings_put_names, for each type of trigger and of action.
void rule_types_put_names(struct buffer *out);
