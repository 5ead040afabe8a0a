// One reading of the settings, checked as a whole. It is counted by references: a rule keeps the one that it came from.
#pragma once
#include "monitor/rules/plan.h"
#include "monitor/settings/sources.h"

// The sections that there are.
extern const struct setting_spec config_settings[];

struct config {
    struct settings *settings;
    struct setting *root;
    struct rule_plans rules;

    // For whoever applies it to take.
    struct auth_policy *policy;
    struct egress_plan *egress;

    unsigned references;
};

// Takes over `settings`. Also after an error there is a config, whose settings can be shown, and which is released.
struct error *config_create(struct settings *settings, const struct messenger *messenger, struct config **out);
struct config *config_retain(struct config *config);
void config_release(struct config *config);

// From all sources. `*out` is set only without an error.
struct error *config_load(const struct settings_sources *sources, const struct messenger *messenger,
                          struct config **out);

// Where to listen for runtimes, or NULL in connect mode. The caller frees it.
char *config_port_path(const struct config *config);

// `feature` is CallStacks or Exceptions. They cost nothing to offer, so they are on unless a setting says no.
bool config_allows(const struct config *config, const char *feature);
