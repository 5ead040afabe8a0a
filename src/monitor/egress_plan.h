// Inside monitor/egress.h: what the settings say.
#pragma once
#include "monitor/egress.h"
#include "net/store.h"

struct egress_provider {
    char *name;
    struct store *store;
    struct fields variables; // a metadata key, and the target's variable that gives its value
};

struct egress_plan {
    ARRAY(struct egress_provider) providers;
    char *spool_folder;
    bool is_spool_chosen; // by the user
    int64_t spool_bytes;
};

// In any letter case. NULL if there is none, or no plan.
const struct egress_provider *egress_plan_find(const struct egress_plan *plan, const char *name);
