// --stop-when: waits beside a capture for a condition. Then it writes the cause and every thread's stack into the
// recording, lets that go on for a while, and stops it.
#pragma once
#include "capture/capture.h"
#include "capture/triggers/trigger.h"

struct tripwire_options {
    const struct conditions *conditions; // borrowed; the capture's plan has their providers
    int64_t delay_ns;                    // before they count
    int64_t after_ns;                    // for which the recording goes on
    int64_t timeout_ns;
};

// Each comes from the loop. Only `ended` may destroy the tripwire.
struct tripwire_listener {
    void *context;
    void (*armed)(void *context);
    void (*fired)(void *context, const struct condition *condition, const char *evidence);
    void (*ended)(void *context, struct error *err); // after tripwire_stop. Takes over `err`
    struct messenger messenger;
};

struct tripwire;

// Borrows `capture`, until tripwire_stop.
struct tripwire *tripwire_create(struct loop *loop, struct runtime *runtime, struct capture *capture,
                                 const struct tripwire_options *options, const struct tripwire_listener *listener);
void tripwire_destroy(struct tripwire *tripwire);

// For the capture's events that conditions_care about.
void tripwire_observe(struct tripwire *tripwire, const struct event *event);

// When the capture has ended.
void tripwire_stop(struct tripwire *tripwire);
