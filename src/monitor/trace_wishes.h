// What a trace is to record, from the `Profile` and the `Providers` of its settings.
#pragma once
#include "capture/providers.h"
#include "monitor/settings/settings.h"

extern const char *const event_levels[];

// Text lives in `arena` or in the settings.
struct trace_wishes {
    struct buffer profiles; // ours, separated by commas
    struct provider_list providers;
    size_t named_count; // so many of those are from `Providers`. The others stand for Microsoft's profiles
    struct arena arena;
};

// Call trace_wishes_deinit after an error too.
struct error *trace_wishes_init(struct trace_wishes *wishes, const struct setting *settings);
void trace_wishes_deinit(struct trace_wishes *wishes);
