// The monitor as a whole: starts its parts, applies changed settings to them, and ends them in good order.
#pragma once
#include "monitor/auth.h"
#include "monitor/settings/sources.h"

struct service_options {
    struct settings_sources sources; // its text is borrowed for the service's life
    enum auth_mode auth;
    bool has_http_egress;
};

struct service;
struct error *service_create(struct loop *loop, const struct service_options *options, struct service **out);
void service_destroy(struct service *service);
DEFINE_AUTO(service)

// Lets every waiting process go on, ends the captures, and then quits the loop.
void service_stop(struct service *service);
