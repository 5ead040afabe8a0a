// Percentiles of values that were all kept.
#pragma once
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
