// Where settings come from: the places of Microsoft's monitor, in its order.
#pragma once
#include "monitor/settings/settings.h"

// The command line's share. Each text may be NULL.
struct settings_sources {
    const char *urls, *metric_urls;
    bool metrics;
    const char *diagnostic_port;
    const char *file; // --configuration-file-path
};

// `sections` are the known top-level settings: only those are taken from variables without our prefix.
struct error *sources_load(const struct settings_sources *sources, const struct setting_spec *sections,
                           const struct messenger *messenger, struct settings **out);

// Changes when any of the files does. It follows links, which Kubernetes swaps to update a volume.
uint64_t sources_fingerprint(const struct settings_sources *sources);
