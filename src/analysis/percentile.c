#include "analysis/percentile.h"

#include <math.h>
#include <string.h>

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

struct histogram_bucket {
    double largest;
    uint64_t count;
};

void histogram_deinit(struct histogram *histogram)
{
    array_deinit(&histogram->buckets);
}

// The exponent and the first seven bits of the fraction.
static uint64_t bucket_key(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 45;
}

void histogram_add(struct histogram *histogram, double value)
{
    uint64_t key = bucket_key(value);
    size_t count = histogram->buckets.count;
    size_t low = array_first_where(&histogram->buckets, bucket_key(it->largest) >= key);
    if (low == count || bucket_key(histogram->buckets.items[low].largest) != key) {
        array_extend(&histogram->buckets, count + 1);
        struct histogram_bucket *place = &histogram->buckets.items[low];
        memmove(place + 1, place, (count - low) * sizeof *place);
        *place = (struct histogram_bucket){0};
    }
    struct histogram_bucket *bucket = &histogram->buckets.items[low];
    *bucket = (struct histogram_bucket){MAX_OF(bucket->largest, value), bucket->count + 1};
    histogram->count++;
    histogram->sum += value;
}

double histogram_percentile(const struct histogram *histogram, double percent)
{
    uint64_t rank = (uint64_t)ceil(percent * (double)histogram->count / 100), passed = 0;
    array_each (bucket, &histogram->buckets)
        if ((passed += bucket->count) >= rank)
            return bucket->largest;
    return 0;
}
