// A process's counters, each at the interval that `GlobalCounter` gives its provider: a session for each interval.
#pragma once
#include "capture/counters/counter_watch.h"
#include "monitor/settings/settings.h"

extern const struct setting_spec gauges_settings[]; // of GlobalCounter
extern const char *const gauges_default_providers[];

// `provider` is NULL for Meters.
int64_t gauges_interval_s(const struct setting *global, const char *provider);

// `name` is NULL for all.
void gauges_choose_counter(struct counter_choice *choice, const char *provider, const char *name);
void gauges_choose_instrument(struct counter_choice *choice, const char *meter, const char *name);

// By a section with IncludeDefaultProviders, Providers and Meters.
void gauges_choose(struct counter_choice *choice, const struct setting *section);

// Refuses a name that would break out of a session's arguments, anywhere in `setting`, which may be NULL.
struct error *gauges_check_names(const struct setting *setting);
struct error *gauges_check(const struct setting *section);

struct gauges;

// Keeps neither `choice` nor `global`. `ended` comes once, when the first session ends, or after gauges_stop the last.
struct error *gauges_create(struct loop *loop, struct runtime *runtime, const struct counter_choice *choice,
                            const struct setting *global, const struct counter_watch_listener *listener,
                            struct gauges **out);
void gauges_destroy(struct gauges *gauges);

// Ends in good order, with the last readings.
void gauges_stop(struct gauges *gauges);
