// What is to be captured. A route and a rule's action both say it as the action's `Settings`, and so does a worker hear
// it.
#pragma once
#include "monitor/settings/settings.h"

enum order_kind {
    ORDER_DUMP,
    ORDER_GCDUMP,
    ORDER_TRACE,
    ORDER_LOGS,
    ORDER_LIVE_METRICS,
    ORDER_STACKS,
    ORDER_EXCEPTIONS,
    ORDER_DOCTOR,
    ORDER_REPORT,
    ORDER_KIND_COUNT,
};

// The values of `Format`, of which the first is the default.
enum record_format { RECORDS_TEXT, RECORDS_LINES, RECORDS_SEQUENCE };
enum stacks_format { STACKS_JSON, STACKS_TEXT, STACKS_SPEEDSCOPE };

struct order_type {
    const char *name;   // as the route and the metadata have it: "gcdump"
    const char *action; // "CollectGCDump"
    const struct setting_spec *settings;
    const char *const *formats; // or NULL if there is one
    const char *const *content_types, *const *extensions;
    unsigned limit; // of requests at once
    unsigned memory_mb;
    int64_t usual_seconds; // of `Duration`; 0 if it takes none
    bool is_stoppable;     // it can end early with what it has
    bool is_live;          // it may be silent for long, so a reply begins before its first byte
    bool is_useful_in_part;
};
extern const struct order_type order_types[ORDER_KIND_COUNT];

// Parts of those settings that others have too.
extern const struct setting_spec counter_provider_settings[], meter_settings[], exception_filters_settings[];
extern const char *const dump_types[], *const report_views[];

// What the table of its settings cannot say. `settings` may be NULL.
struct error *order_check(enum order_kind kind, const struct setting *settings);

int order_format(enum order_kind kind, const struct setting *settings);

// 0 for no end.
int64_t order_duration_ns(enum order_kind kind, const struct setting *settings);

// The profile that a view of `report` needs, or NULL for one that records nothing.
const char *report_view_profile(const char *view);
