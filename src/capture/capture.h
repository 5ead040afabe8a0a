// One recording of one runtime, from the start of its sessions until the last byte has reached the sink.
#pragma once
#include "capture/event_match.h"
#include "capture/plan.h"
#include "capture/recorder.h"
#include "target/target.h"

// What the pointers lead to is borrowed for the capture's life.
struct capture_options {
    const struct plan *plan;
    struct event_match *stopping_event;
    int64_t duration_ns;      // or 0
    int64_t timeout_ns;       // for each step that depends on the runtime or on the sink's reader
    uint32_t buffer_mb;       // for each session, in the target's memory
    bool force;               // even if that memory is short
    bool blocking;            // as in ipc_tracing
    bool resume;              // a runtime that waits at its start
    bool without_end_rundown; // the names from the start and from on the way have to do
};

struct capture_status {
    int64_t elapsed_ns; // for which the sessions have run
    uint64_t bytes;
    struct recorder_totals totals;
    int64_t sampler_pause_ns;
    const char *reason; // why it is ending, as in OWN_RECORDING_ENDED; NULL until then
};

#define REASON_TARGET_EXITED "target-exited"
#define REASON_TRIGGER "trigger"

// Each comes from the loop. Only `ended` may destroy the capture.
struct capture_listener {
    void *context;
    void (*started)(void *context); // every session runs
    void (*ended)(void *context,
                  struct error *err); // takes over `err`, which is ERROR_PARTIAL if the sink has anything
    struct messenger messenger;

    // Optional, as in feed_listener. `observe` may get other events too.
    bool (*cares)(void *context, const struct event_type *type);
    void (*observe)(void *context, const struct event *event);
};

struct capture;
struct error *capture_create(struct loop *loop, struct runtime *runtime, struct sink *sink,
                             const struct capture_options *options, const struct capture_listener *listener,
                             struct capture **out);
void capture_destroy(struct capture *capture);

// Ends in good order, with the last events and the rundown. `reason` is static. Only the first reason counts.
void capture_stop(struct capture *capture, const char *reason);

// Ends at once, with what has arrived.
void capture_abort(struct capture *capture);

struct capture_status capture_status(const struct capture *capture);

// For adding events to the recording.
struct own *capture_own(struct capture *capture);
void capture_record_accounts(struct capture *capture);
