// Watches a running process until one of some conditions holds. It turns on what they need, and fires once.
#pragma once
#include "capture/triggers/condition.h"
#include "target/target.h"

struct trigger_options {
    const struct conditions *conditions; // borrowed for the trigger's life
    int64_t timeout_ns;                  // for each answer of the runtime
    bool is_fed; // the caller has a session with conditions_add_providers, and calls trigger_observe
};

// Each comes from the loop. Only `ended` may destroy the trigger.
struct trigger_listener {
    void *context;
    void (*armed)(void *context); // optional: whatever happens from now on is seen
    void (*fired)(void *context, const struct condition *condition, const char *evidence);
    // The last call, when its sessions have closed. Takes over `err`. Without one, it was stopped or the process has
    // exited.
    void (*ended)(void *context, struct error *err);
    struct messenger messenger;
};

struct trigger;
struct error *trigger_create(struct loop *loop, struct runtime *runtime, const struct trigger_options *options,
                             const struct trigger_listener *listener, struct trigger **out);
void trigger_destroy(struct trigger *trigger);

// For events that conditions_care about. `lost` is how many events the
// caller's sessions have lost so far.
void trigger_observe(struct trigger *trigger, const struct event *event, uint64_t lost);

// After this it does not fire.
void trigger_stop(struct trigger *trigger);
