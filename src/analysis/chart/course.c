#include "analysis/chart/course.h"

#include <math.h>

// Counters come each second at most, and their parts within milliseconds.
#define SAME_MOMENT_S 0.3

void course_add(struct course *course, struct point point)
{
    if (isfinite(point.value))
        *array_push(course) = point;
}

void course_add_part(struct course *course, struct point point)
{
    struct point *latest = course->count ? &course->items[course->count - 1] : NULL;
    if (latest && fabs(point.time_s - latest->time_s) < SAME_MOMENT_S && isfinite(point.value))
        latest->value += point.value;
    else
        course_add(course, point);
}

static int compare_times(const void *left, const void *right)
{
    const struct point *a = left, *b = right;
    return COMPARE(a->time_s, b->time_s);
}

void course_sort(struct course *course)
{
    array_sort(course, compare_times);
}

void course_drop_repeats(struct course *course)
{
    size_t kept = 0;
    array_each (point, course)
        if (!kept || point->value != course->items[kept - 1].value)
            course->items[kept++] = *point;
    course->count = kept;
}

double course_mean(const struct course *course)
{
    double sums[2] = {0}, counts[2] = {0};
    array_each (point, course) {
        sums[point->is_burdened] += point->value;
        counts[point->is_burdened]++;
    }
    return counts[0] > 0 ? sums[0] / counts[0] : counts[1] > 0 ? sums[1] / counts[1] : NAN;
}

double course_min(const struct course *course)
{
    double least = NAN;
    array_each (point, course)
        least = fmin(least, point->value);
    return least;
}

double course_max(const struct course *course)
{
    double most = NAN;
    array_each (point, course)
        most = fmax(most, point->value);
    return most;
}

double course_last(const struct course *course)
{
    return course->count ? course->items[course->count - 1].value : NAN;
}

// Between two points, on the straight line through them.
static double value_at(const struct course *course, double time_s)
{
    const struct point *after = course->items + 1;
    while (after < course->items + course->count - 1 && after->time_s < time_s)
        after++;
    const struct point *before = after - 1;
    double span_s = after->time_s - before->time_s;
    return span_s > 0 ? before->value + (after->value - before->value) * (time_s - before->time_s) / span_s
                      : after->value;
}

// A warm-up rises early and then no more, and a sawtooth falls back. Growth does neither.
struct trend course_trend(const struct course *course)
{
    const double least_in_each_half = 0.2, most_given_back = 0.35;
    if (course->count < 2)
        return (struct trend){course->count};
    const struct point *first = course->items, *last = first + course->count - 1;
    struct trend trend = {course->count, first->value, last->value, last->time_s - first->time_s,
                          last->value - first->value};
    double peak = first->value, deepest_fall = 0;
    array_each (point, course) {
        peak = fmax(peak, point->value);
        deepest_fall = fmax(deepest_fall, peak - point->value);
    }
    double early = value_at(course, first->time_s + trend.seconds / 2) - trend.first, late = trend.growth - early;
    trend.per_second = trend.seconds > 0 ? trend.growth / trend.seconds : 0;
    trend.is_steady = trend.per_second > 0 && fmin(early, late) >= least_in_each_half * trend.growth &&
                      deepest_fall <= most_given_back * trend.growth;
    return trend;
}
