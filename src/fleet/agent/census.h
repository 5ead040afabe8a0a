// The .NET processes that the agent can see, with their labels, and which of them an assignment means.
#pragma once
#include "fleet/agent/assignment.h"
#include "target/process.h"

struct resident {
    pid_t pid; // as --process-id takes it
    struct process process;
    struct fields labels;
    bool is_reachable;
};

// A zeroed census is empty and ready.
struct census {
    ARRAY(struct resident) residents; // without the SDK's tools
    int64_t taken_ns;
};

void census_deinit(struct census *census);

// Looks again, unless the last look is younger than `max_age_ns`.
void census_refresh(struct census *census, const struct fields *given_labels, int64_t max_age_ns);

struct resident_list {
    const struct resident **items;
    size_t count, capacity;
};

// Adds those that the assignment means, which last until the next refresh; or says why there is none.
struct error *census_choose(const struct census *census, const struct assignment *assignment,
                            struct resident_list *out);
