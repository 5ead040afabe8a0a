// Sums by key, for a table with a row for each. A zeroed tally is empty and ready.
#pragma once
#include "base/array.h"
#include "base/map.h"

struct tally_entry {
    uint64_t key;
    double weight;
    uint64_t count;
};

struct tally {
    ARRAY(struct tally_entry) entries;
    struct map numbers; // key -> index + 1
};

void tally_deinit(struct tally *tally);
void tally_add(struct tally *tally, uint64_t key, double weight, uint64_t count);

// All zeros for a key that was never added.
struct tally_entry tally_get(const struct tally *tally, uint64_t key);

// Heaviest first.
void tally_sort(struct tally *tally);
