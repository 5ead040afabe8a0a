#include "analysis/series.h"

#include <math.h>

#include "base/sparkline.h"

// A trend has to be this large beside the mean, and the line has to explain this much of the variance.
#define SMALLEST_CHANGE 0.05
#define SMALLEST_FIT 0.5

static uint64_t width_of(const struct series *series)
{
    return series->bucket_width + 1;
}

static void widen(struct series *series)
{
    for (size_t i = 0; i < SERIES_BUCKETS; i++)
        series->buckets[i] = i < SERIES_BUCKETS / 2 ? series->buckets[2 * i] + series->buckets[2 * i + 1] : 0;
    series->bucket_width += width_of(series);
}

void series_add(struct series *series, int64_t time_ns, double value)
{
    if (!isfinite(value))
        return;
    if (!series->count)
        *series = (struct series){.min = value, .max = value, .first = value, .first_ns = time_ns, .last_ns = time_ns};
    if (series->count / width_of(series) == SERIES_BUCKETS)
        widen(series);
    series->buckets[series->count / width_of(series)] += value;

    double order = (double)series->count++, distance = value - series->mean;
    series->mean += distance / (double)series->count;
    series->spread += distance * (value - series->mean);
    series->covariance += distance * order / 2;
    series->min = fmin(series->min, value);
    series->max = fmax(series->max, value);
    series->last = value;
    series->steps_back += time_ns < series->last_ns;
    series->last_ns = time_ns;
}

static bool is_reversed(const struct series *series)
{
    return series->last_ns < series->first_ns;
}

// One step back may be a change of the clock.
bool series_is_ordered(const struct series *series)
{
    return series->steps_back <= 1 || (is_reversed(series) && series->steps_back >= (series->count - 1) * 9 / 10);
}

double series_last(const struct series *series)
{
    return is_reversed(series) ? series->first : series->last;
}

static double spread_of_order(const struct series *series)
{
    double count = (double)series->count;
    return count * (count * count - 1) / 12;
}

double series_change(const struct series *series)
{
    double slope = series->count > 1 ? series->covariance / spread_of_order(series) : 0;
    return (is_reversed(series) && slope != 0 ? -slope : slope) * (double)(series->count - 1);
}

// Student's test of the slope at 5%. `fit` is the share of the variance that the line explains.
static bool is_beyond_chance(double fit, uint64_t count)
{
    double freedom = (double)count - 2, needed = 2 + 10.7 / (freedom * freedom); // within a tenth of the tables
    return fit * freedom > needed * needed * (1 - fit);
}

const char *series_trend(const struct series *series)
{
    if (series->count < 3 || !series_is_ordered(series))
        return NULL;
    double change = series_change(series), variance = series->spread * spread_of_order(series);
    double fit = variance > 0 ? series->covariance * series->covariance / variance : 0;
    if (!(fit > SMALLEST_FIT) || fabs(change) <= SMALLEST_CHANGE * fabs(series->mean))
        return "steady";
    return !is_beyond_chance(fit, series->count) ? NULL : change > 0 ? "rising" : "falling";
}

void series_put_sparkline(const struct series *series, struct buffer *out)
{
    double means[SERIES_BUCKETS];
    uint64_t width = width_of(series), used = (series->count + width - 1) / width;
    for (uint64_t i = 0; i < used; i++)
        means[is_reversed(series) ? used - 1 - i : i] =
            series->buckets[i] / (double)MIN_OF(width, series->count - i * width);
    sparkline_put(out, means, used);
}
