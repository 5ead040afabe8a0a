// A connected socket, with or without TLS, between two buffers.
//
// The owner takes from `in` and adds to `out`, and calls link_wake. Bytes move only on the loop, after which `changed`
// is called; that may destroy the link.
#pragma once
#include "base/buffer.h"
#include "base/loop.h"
#include "net/tls.h"

// Reading waits while `in` holds this much, and `out` counts as full with this much.
enum { LINK_WINDOW = 64 * 1024 };

struct link {
    struct buffer in, out;
    bool is_ready;         // TLS, if any, is agreed
    bool has_ended;        // nothing more will come into `in`
    struct error *failure; // why, unless it ended in good order; the owner may steal it
    int64_t moved_ns;      // when a byte last went either way
    int64_t blocked_ns;    // since when the other side has taken nothing of `out`, or 0

    int fd;
    struct ssl_st *tls;
    struct watch *readable, *writable, *wake;
    watch_callback *changed;
    void *context;
};

// Takes over `fd`, which is non-blocking.
struct link *link_create(struct loop *loop, int fd, watch_callback *changed, void *context);
void link_destroy(struct link *link);

// From now on, everything goes through `session`, which is taken over.
void link_secure(struct link *link, struct ssl_st *session);
void link_wake(struct link *link);

// Frees the memory of empty buffers.
void link_trim(struct link *link);

// Says that nothing more will be sent. `out` is empty.
void link_shut(struct link *link);
