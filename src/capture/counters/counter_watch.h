// Reads a running process's counters, of both kinds, beside whoever else listens to them.
#pragma once
#include "capture/counters/choice.h"
#include "target/target.h"

struct counter_settings {
    int64_t interval_s;
    int64_t max_series, max_histograms;
};

// Those of dotnet-counters, so that either can join the other's session.
#define COUNTER_SETTINGS_DEFAULTS                                 \
    {                                                             \
        .interval_s = 1, .max_series = 1000, .max_histograms = 10 \
    }

struct counter_watch_options {
    struct counter_choice *choice; // borrowed for the watch's life
    struct counter_settings settings;
    int64_t timeout_ns;
    bool resume;     // a runtime that waits at its start
    bool is_lenient; // a counter that the process lacks is not worth a word
};

// Each comes from the loop. Only `ended` may destroy the watch.
struct counter_watch_listener {
    void *context;
    void (*reading)(void *context, const struct reading *reading); // its time is that of the Unix clock
    // Takes over `err`. Without one, the watch was stopped or the process has exited.
    void (*ended)(void *context, struct error *err);
    void (*started)(void *context); // optional
    void (*heard)(void *context);   // optional: after each batch of readings
    struct messenger messenger;
};

struct counter_watch;
struct error *counter_watch_create(struct loop *loop, struct runtime *runtime,
                                   const struct counter_watch_options *options,
                                   const struct counter_watch_listener *listener, struct counter_watch **out);
void counter_watch_destroy(struct counter_watch *watch);

// Ends in good order, with the last readings.
void counter_watch_stop(struct counter_watch *watch);
