// A profile boiled down to what comparing it takes, so that the hub never reads an earlier recording again.
//
//     {"source": "kernel", "samples": 5900, "rate": 0.98, "methods": {"Shop.Catalog.Search": 0.41, ...}}
//
// A stack is charged to its innermost method that is not the framework's, because that is what a change to the app
// changes. The collector's time is "[GC]", and the JIT's is left out. `rate` is the whole in cores or in bytes a
// second.
#pragma once
#include "base/json.h"
#include "model/profile.h"

enum { SHARES_MOST_METHODS = 50, SHARES_FEWEST_SAMPLES = 100 };
#define SHARES_GC "[GC]"

struct shares_facts {
    double samples;     // that the shares rest on
    double jit_portion; // of the whole profile, from 0 to 1
};

struct shares_facts shares_write(const struct profile *profile, const char *source, double duration_ms,
                                 struct json *json);
