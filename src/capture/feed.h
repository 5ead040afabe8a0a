// Leads one session into the recorder: moves its events to the recorder's clock, and leaves out what another session
// also delivers, or what only our own sampling caused.
#pragma once
#include "base/map.h"
#include "capture/names.h"
#include "capture/plan.h"
#include "capture/session.h"

struct feed;

// All come from the loop. Only `ended`, which is as a session's, may destroy a feed.
struct feed_listener {
    void *context;
    void (*started)(void *context, struct feed *feed);
    void (*begun)(void *context); // the recorder has begun, and no event has been added
    void (*ended)(void *context, struct feed *feed, struct error *err);
    // `observe` sees the events of each recorded type for which `cares` is true, as they arrive, in the recorder's
    // time.
    bool (*cares)(void *context, const struct event_type *type);
    void (*observe)(void *context, const struct event *event);
};

// What the feeds of one recording share.
struct feed_site {
    struct loop *loop;
    struct channel *channel;
    const struct plan *plan;
    struct recorder *recorder;
    struct names *names;
    struct feed_listener listener;
    int64_t timeout_ns;
    bool has_bursts; // of the runtime's sampler, in sessions that are not in the plan

    // The feeds' own.
    uint64_t origin_ticks; // the recorder's time 0, on the target's clock
    bool has_process_info;
    uint64_t heard;           // a bit for each of the first 64 of the plan's `by_hand` that has sent an event
    int64_t sampler_pause_ns; // for how long the sampler has had the target stopped
};

// `index` is the session's in the plan, unless the role is SESSION_LISTING.
struct error *feed_create(struct feed_site *site, enum session_role role, size_t index,
                          const struct ipc_tracing *tracing, struct feed **out);
void feed_destroy(struct feed *feed);

// Appends the providers that the user named and that have sent nothing, with what may be the cause.
void feed_site_describe_silence(const struct feed_site *site, struct buffer *out);

// As session_stop.
void feed_stop(struct feed *feed);
