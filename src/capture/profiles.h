// The named sets of providers that --profile chooses from.
#pragma once
#include "decode/keywords.h"
#include "target/ipc.h"

#define DEFAULT_PROFILE "cpu-sampling"

struct recording_profile {
    const char *name;
    const char *description;
    const char *view;             // of `report`, that shows the result; NULL for the overview
    struct provider providers[4]; // ends in one without a name
    struct provider stackless[5]; // likewise: those whose events need no stack, which is most of an event's cost
    const char *cost;             // what to tell the user before it starts, or NULL
    bool samples_cpu;
    unsigned samples_before;    // on a runtime older than this, thread samples stand in for events that it lacks
    bool with_cheap_exceptions; // each throw, for as long as they are few
    bool hides_connection_strings;
};

// Ends in an entry without a name.
extern const struct recording_profile recording_profiles[];

struct error *profiles_find(const char *name, const struct recording_profile **out);
