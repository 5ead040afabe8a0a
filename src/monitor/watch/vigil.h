// A light session that stays open for as long as its process runs: it opens again whenever it has ended.
#pragma once
#include "model/event.h"
#include "monitor/processes/subject.h"
#include "target/ipc.h"

struct vigil_listener {
    void *context;
    void (*event)(void *context, const struct event *event, int64_t unix_ns);
    void (*opened)(void *context); // optional; events since the last session are missing
};

struct vigil;

// `provider` is static.
struct vigil *vigil_create(struct subject *subject, const struct provider *provider, bool with_stacks,
                           const struct vigil_listener *listener);
void vigil_destroy(struct vigil *vigil);

// Ends the session, and opens the next after `pause_ns`. May be called from `event`.
void vigil_restart(struct vigil *vigil, int64_t pause_ns);
