// Which counters the user wants, and which of them the process turns out to have.
#pragma once
#include "base/interner.h"
#include "capture/providers.h"
#include "model/reading.h"

struct counter_wish {
    const char *provider; // may end in `*`, for Meters on .NET 10
    const char *name;     // or NULL for all of the provider's
    bool may_be_meter, may_be_event_counter;
    bool has_meter, is_met; // so far
};

// A zeroed one is empty and ready.
struct counter_choice {
    ARRAY(struct counter_wish) wishes;
    struct interner providers, names; // that the process has been seen to have
    struct arena arena;
};

void counter_choice_deinit(struct counter_choice *choice);

// Adds `Provider,Provider[name,name],EventCounters\Provider`.
struct error *counter_choice_parse(struct counter_choice *choice, const char *text);

// Copies both. `name` may be NULL.
void counter_choice_add(struct counter_choice *choice, const char *provider, const char *name);

// Appends the EventSources to turn on, and the list for the Metrics argument. `arguments` is borrowed.
void counter_choice_plan(const struct counter_choice *choice, const char *arguments, struct provider_list *sources,
                         struct buffer *metrics);

void counter_choice_note_instrument(struct counter_choice *choice, const char *meter, const char *name,
                                    bool is_reported);

// Whether the reading is wanted. Where a whole provider is both a Meter and an EventSource, only the Meter is.
bool counter_choice_accepts(struct counter_choice *choice, const struct reading *reading);

// For a wish that has not been met: what is missing, with the nearest name as the hint. `*out_is_mistake` tells that
// there is no point in waiting for it.
struct error *counter_choice_explain(const struct counter_choice *choice, const struct counter_wish *wish,
                                     bool *out_is_mistake);
