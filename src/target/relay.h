// An endpoint of ours for a runtime that connects to a port, so that another process can reach it as it would any.
//
// Each connection to it is joined to the next that the runtime offers. The socket has no name: whoever inherits its
// file connects to /proc/self/fd/N.
#pragma once
#include "target/channel.h"

struct relay;

// The socket is in `folder` for a moment. `channel` outlives the relay.
struct error *relay_create(struct loop *loop, struct channel *channel, const char *folder, struct relay **out);
void relay_destroy(struct relay *relay);

int relay_file(const struct relay *relay);

// Whether any connection is joined to the runtime.
bool relay_is_busy(const struct relay *relay);
