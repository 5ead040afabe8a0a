// The buckets of time that everything on a page shares.
#pragma once
#include "analysis/over_time.h"
#include "base/units.h"

// Buckets start this wide, and double until the recording fits.
#define PAGE_FIRST_BUCKET_NS (NS_PER_SECOND / 40)
enum { PAGE_BUCKETS = MAX_WINDOWS };

// The first bucket also has all that came before it, and the last all that came after.
struct page_clock {
    int64_t origin_ns, bucket_ns, end_ns;
    uint32_t buckets; // 0 where there is no time
};
