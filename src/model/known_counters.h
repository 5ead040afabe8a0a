// The counters that .NET and ASP.NET Core publish. An app's own are not here, and work all the same.
#pragma once
#include <stdbool.h>

#define RUNTIME_COUNTERS "System.Runtime"
#define HOSTING_COUNTERS "Microsoft.AspNetCore.Hosting"

struct known_counter {
    const char *provider, *name, *unit;
    unsigned since; // the major version of .NET
    const char *description;
};

// Ends in an entry without a name.
extern const struct known_counter known_counters[];

// In any letter case. Either may be NULL, for any. Returns the first that fits, or NULL.
const struct known_counter *known_counter_find(const char *provider, const char *name);

// Otherwise it is an EventCounter.
bool known_counter_is_instrument(const struct known_counter *counter);
