// From a host's name to a connected socket, without blocking the loop.
//
// Names are looked up in /etc/hosts and then in DNS as /etc/resolv.conf says, both read afresh each time. The C
// library's resolver would block, and in a static program it would try to load the machine's NSS modules.
#pragma once
#include "base/loop.h"

// Called once, from the loop. Takes over `err`, or else `fd`. It may destroy the dial.
typedef void dial_done(void *context, struct error *err, int fd);

// There is no deadline here.
struct dial;
struct dial *dial_start(struct loop *loop, const char *host, uint16_t port, dial_done *done, void *context);
void dial_destroy(struct dial *dial);
