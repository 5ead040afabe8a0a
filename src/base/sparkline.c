#include "base/sparkline.h"

#include <math.h>

#include "base/text.h"

enum { LOWEST_BLOCK = 0x2581, STEPS = 7 };

void sparkline_put(struct buffer *out, const double *values, size_t count)
{
    double low = 0, high = 0;
    for (size_t i = 0; i < count; i++) {
        low = isfinite(values[i]) ? fmin(low, values[i]) : low;
        high = isfinite(values[i]) ? fmax(high, values[i]) : high;
    }
    for (size_t i = 0; i < count; i++) {
        double height = high > low ? (values[i] / 2 - low / 2) / (high / 2 - low / 2) : 0;
        text_put_character(out, isfinite(values[i]) ? LOWEST_BLOCK + (uint32_t)lround(height * STEPS) : ' ');
    }
}
