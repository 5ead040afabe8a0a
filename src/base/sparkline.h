// A series as a row of block characters.
#pragma once
#include "base/buffer.h"

// A character for each value, from zero (or the least value, if that is negative) to the greatest. NaN is a gap.
void sparkline_put(struct buffer *out, const double *values, size_t count);
