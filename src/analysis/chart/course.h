// A figure over time, by the wall clock, so that the recordings of one process join up. A zeroed one is empty and
// ready.
#pragma once
#include <stdbool.h>

#include "base/array.h"

struct point {
    double time_s, value;
    bool is_burdened; // it was taken while costly events were on
};

struct course {
    struct point *items;
    size_t count, capacity;
};

// Ignores a value that is not finite.
void course_add(struct course *course, struct point point);

// Adds to the latest point instead, if that is of the same moment: for a figure that comes in parts.
void course_add_part(struct course *course, struct point point);

void course_sort(struct course *course);

// Of points in a row with one value, keeps the first: for a figure that is repeated until it is next measured.
void course_drop_repeats(struct course *course);

// These give NaN for an empty course. The mean leaves out burdened points, if there are others.
double course_mean(const struct course *course);
double course_min(const struct course *course);
double course_max(const struct course *course);
double course_last(const struct course *course);

struct trend {
    size_t points;
    double first, last, seconds;
    double growth, per_second;
    bool is_steady; // it rose early and late, and gave little of that back
};

struct trend course_trend(const struct course *course);
