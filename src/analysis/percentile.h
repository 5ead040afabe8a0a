// Percentiles: of values that were all kept, and of more than could be.
#pragma once
#include <stdint.h>

#include "base/array.h"

struct number_list {
    double *items;
    size_t count, capacity;
};

void number_list_deinit(struct number_list *numbers);
void number_list_sort(struct number_list *numbers);

// By nearest rank, so the result is one of the values: 100 gives the largest. The list must be sorted. 0 if it is
// empty.
double number_list_percentile(const struct number_list *numbers, double percent);

// Values that lie within 1% of each other share a bucket. A zeroed histogram is empty and ready.
struct histogram {
    ARRAY(struct histogram_bucket) buckets; // ascending
    uint64_t count;
    double sum;
};

void histogram_deinit(struct histogram *histogram);

// `value` must not be negative.
void histogram_add(struct histogram *histogram, double value);

// One of the values, and at most 1% above the one of that rank. 100 gives the largest, and an empty histogram 0.
double histogram_percentile(const struct histogram *histogram, double percent);
