// One EventPipe session: starts it, parses what it streams, and stops it.
#pragma once
#include "model/event.h"
#include "target/channel.h"
#include "target/ipc.h"

// All come from the loop. Only `ended` may destroy the session.
struct session_listener {
    void *context;
    struct event_sink events;
    void (*started)(void *context); // or NULL
    void (*heard)(void *context);   // after each batch of events; or NULL
    // The last call. Takes over `err`, which is NULL if the stream came to its proper end, asked for or not. Its errnum
    // is ECONNRESET if the stream broke off, as it does when the process is killed.
    void (*ended)(void *context, struct error *err);
};

struct session;

// A runtime that has no choice of rundown or stacks gives the usual. `timeout_ns` is for the start.
struct error *session_create(struct loop *loop, struct channel *channel, const struct ipc_tracing *tracing,
                             int64_t timeout_ns, const struct session_listener *listener, struct session **out);

// Hangs up, on which the runtime ends the session by itself; after session_stop, not before the runtime has answered.
void session_destroy(struct session *session);

// Asks for the end, at any time. The rest of the stream and the rundown follow, with no deadline.
void session_stop(struct session *session);

// Stops or resumes reading.
void session_set_paused(struct session *session, bool paused);

// When the stream's time 0 was, on our CLOCK_MONOTONIC. The runtime's clock differs in a time namespace.
int64_t session_origin_ns(const struct session *session, const struct stream_header *header);
