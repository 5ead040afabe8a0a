// Which proxy the environment names for an address.
#pragma once
#include "net/url.h"

// Leaves `out` zeroed if the address is to be reached directly.
struct error *proxy_for(const struct url *url, struct url *out);

// Whether a list as in no_proxy covers `host`: `*`, a name with all names under it, an address, or a range such as
// 10.0.0.0/8.
bool proxy_list_covers(const char *list, const char *host);
