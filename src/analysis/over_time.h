// How a profile's weight lies in time. The profile must have the key PROFILE_BY_TIME.
#pragma once
#include "model/profile.h"

enum { MAX_WINDOWS = 200 };

// How many windows of the profile's own width reach `end_ns`.
size_t over_time_windows(const struct profile *profile, int64_t end_ns);

// Adds the table `over_time`, a row for each window. With `in_summary`, also a sparkline, and the options that select
// the busiest stretch.
void over_time_add(const struct profile *profile, int64_t end_ns, bool in_summary, struct report *report);

// A method's weight in each window, at [method * windows + window]. The caller frees it.
double *over_time_by_method(const struct profile *profile, size_t windows, bool inclusive);
