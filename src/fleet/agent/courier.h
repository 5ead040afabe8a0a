// Takes finished recordings into the spool, and from there to the hub and to Pyroscope. Neither waits for the other.
//
// A file leaves the spool when its receiver has acknowledged it or refused it for good, or when the spool is full.
#pragma once
#include "base/messenger.h"
#include "fleet/agent/assignment.h"
#include "fleet/agent/pyroscope.h"
#include "fleet/client.h"

struct courier_options {
    const char *folder;
    int64_t max_bytes;
    const struct pyroscope *pyroscope; // borrowed; or NULL
    struct messenger messenger;

    // A recording will not arrive. Of `assignment`, only `origin` and `is_local` are set. Takes over `err`.
    void (*lost)(void *context, const struct assignment *assignment, struct error *err);
    void *context;
};

struct courier;
struct error *courier_open(struct loop *loop, const struct courier_options *options, struct courier **out);
void courier_destroy(struct courier *courier);

// Traces wait while there is no client. It is borrowed until the next call, which with the same one means "it is back".
void courier_set_hub(struct courier *courier, struct hub_client *client);

bool courier_has_pyroscope(const struct courier *courier);

// Whether it is sending, or about to.
bool courier_is_busy(const struct courier *courier);

// Where a trace can grow. The caller frees it.
char *courier_draft_path(const struct courier *courier);
struct error *courier_add_trace(struct courier *courier, const struct assignment *assignment,
                                const struct fields *labels, const char *draft_path);
struct error *courier_add_pprof(struct courier *courier, const struct assignment *assignment,
                                const struct fields *labels, const struct pyroscope_kind *kind,
                                const struct buffer *pprof);
