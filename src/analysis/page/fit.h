// Makes a profile small enough for a page. Weight is merged and never dropped, so every total by time stays exact.
#pragma once
#include "analysis/page/clock.h"
#include "model/profile.h"

#define OTHER_THREADS UINT64_MAX

// How many of each were merged with others.
struct fit_losses {
    size_t stacks, threads, labels;
};

// `to` is empty. It gets the clock's buckets, no kinds or activities, and only the methods that it uses. The lightest
// calls become "[small calls]", the lightest threads OTHER_THREADS, and the lightest labels "[others]".
struct fit_losses profile_fit(const struct profile *from, struct page_clock clock, struct profile *to);
