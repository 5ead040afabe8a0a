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
    uint32_t label; // the type, exception or lock: an id in the profile's `labels`, or 0
    uint32_t kind;  // the source's own distinction, such as small and large objects
    uint64_t thread;
    int64_t time_ns, duration_ns;
    double weight;  // in the profile's unit
    uint64_t count; // how many events this stands for
};

struct sample_sink {
    void *context;
    void (*add)(void *context, const struct sample *sample);
    struct interner *labels;
};

enum profile_key { PROFILE_BY_THREAD = 1 << 0, PROFILE_BY_LABEL = 1 << 1 };

// What tells rows of one stack apart. A key that was not asked for is 0.
struct profile_facets {
    uint64_t thread;
    uint32_t label, kind;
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

    struct interner labels;
    ARRAY(struct profile_row) rows;
    double total;
    uint64_t count;

    struct interner facets;
    struct map row_numbers; // stack and facets -> index + 1
};

void profile_deinit(struct profile *profile);
void profile_add(struct profile *profile, const struct sample *sample);
struct profile_facets profile_facets(const struct profile *profile, const struct profile_row *row);

// A row of `from` as a sample for `to`. The caller gives it a stack in `to`.
struct sample profile_row_sample(const struct profile *from, const struct profile_row *row, struct profile *to);
