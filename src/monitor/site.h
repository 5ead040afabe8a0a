// What the parts of one running monitor share.
#pragma once
#include "base/loop.h"
#include "monitor/journal.h"

struct site {
    struct loop *loop;
    struct journal journal;
    struct config *config; // the settings in force
    struct auth *auth;
    struct egress *egress;
    struct roster *roster;
    struct operation *operations; // a list, newest first
    struct firing *firings;       // a list
    char *port_path;              // in listen mode
    bool has_http_egress, has_metrics;
    bool is_closing;
};
