#include "analysis/percentile.h"

#include <math.h>

void number_list_deinit(struct number_list *numbers)
{
    array_deinit(numbers);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

void number_list_sort(struct number_list *numbers)
{
    array_sort(numbers, compare_numbers);
}

double number_list_percentile(const struct number_list *numbers, double percent)
{
    size_t rank = (size_t)ceil(percent * (double)numbers->count / 100);
    return numbers->count ? numbers->items[MAX_OF(rank, 1) - 1] : 0;
}
