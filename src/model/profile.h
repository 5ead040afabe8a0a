// Weights by call stack: CPU time, wall time, bytes allocated, and whatever else comes with a stack.
//
// Samples are not stored. A profile folds them by stack and by the keys that were asked for, and keeps weight and
// count.
#pragma once
#include "model/method.h"
#include "model/report.h"
#include "model/stack_table.h"

struct sample {
    uint32_t stack;
    uint32_t label;    // the type, exception or lock: an id in the profile's `labels`, or 0
    uint32_t kind;     // the source's own distinction, such as small and large objects
    uint32_t activity; // the request or route that it belongs to: an id in the profile's `activities`, or 0
    uint64_t thread;
    int64_t time_ns, duration_ns;
    int64_t shift_ns; // of the duration's start from `time_ns`, where a burst of samples stands for a longer time
    double weight;    // in the profile's unit
    uint64_t count;   // how many events this stands for
};

struct sample_sink {
    void *context;
    void (*add)(void *context, const struct sample *sample);
    struct interner *labels, *activities;
};

enum profile_key {
    PROFILE_BY_THREAD = 1 << 0,
    PROFILE_BY_LABEL = 1 << 1,
    PROFILE_BY_ACTIVITY = 1 << 2,
    PROFILE_BY_TIME = 1 << 3,
};

// What tells rows of one stack apart. A key that was not asked for is 0.
struct profile_facets {
    uint64_t thread;
    uint32_t label, kind, activity;
    uint32_t bucket; // of time
};

struct profile_row {
    uint32_t stack;
    uint32_t facets; // see profile_facets
    double weight;
    uint64_t count;
};

struct profile {
    const char *name; // of what is weighed, in one word: "cpu", "wall", "alloc"
    enum unit unit;   // UNIT_MS, UNIT_BYTES or UNIT_COUNT
    unsigned keys;    // of enum profile_key

    // A profile that is still being gathered leaves these two empty, and uses its source's stacks.
    struct stack_table stacks; // of method ids
    struct method_table methods;
    bool has_csharp_names; // else they are spelled as the runtime spells them

    // For PROFILE_BY_TIME. A sample is spread over the buckets that it lasts into. Past `bucket_limit`, buckets double
    // their width if they may; otherwise the last takes the rest.
    int64_t origin_ns, bucket_ns;
    uint32_t bucket_limit;
    bool widens;

    bool is_sampled; // the rows are a random part of what happened, and not all of it
    struct interner labels, activities;
    ARRAY(struct profile_row) rows;
    double total;
    uint64_t count;

    struct interner facets;
    struct map row_numbers; // stack and facets -> index + 1
};

void profile_deinit(struct profile *profile);

// Gives an empty profile the settings of `model`, to receive its rows.
void profile_imitate(struct profile *profile, const struct profile *model);

void profile_add(struct profile *profile, const struct sample *sample);
struct profile_facets profile_facets(const struct profile *profile, const struct profile_row *row);

// The part of `sample` that lies from `start_ns` to `end_ns`, within its duration. The counts of all its parts add up.
struct sample sample_slice(const struct sample *sample, int64_t start_ns, int64_t end_ns);

// A row of `from` as a sample for `to`. The caller gives it a stack in `to`.
struct sample profile_row_sample(const struct profile *from, const struct profile_row *row, struct profile *to);
