// A Unix socket on which a runtime listens.
//
// We hold the socket's file open and connect through /proc/self/fd. So its path may be of any length and in any mount
// namespace, and it still works after a cleaner of /tmp has removed it.
#pragma once
#include "base/error.h"
#include "target/identity.h"

struct endpoint {
    int file;
    struct owner owner;
    pid_t pid; // the listener, or 0 if it is outside our pid namespace
};

#define ENDPOINT_NONE ((struct endpoint){.file = -1})

// Opens the socket `name` under `folder`, and asks the kernel who listens. Sends nothing. Returns 0 or an errno:
// ECONNREFUSED if nobody does, and EAGAIN if the listener has long ceased to accept.
int endpoint_init(struct endpoint *endpoint, int folder, const char *name, int open_flags);
void endpoint_deinit(struct endpoint *endpoint);

// Never waits. Returns a non-blocking connection, or -1 with errno set.
int endpoint_connect(const struct endpoint *endpoint);

// The process at the other end of a connection, or 0 if it is outside our pid namespace.
pid_t endpoint_peer(int connection);
