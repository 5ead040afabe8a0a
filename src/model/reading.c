#include "model/reading.h"

#include <math.h>

#include "base/map.h"

void reading_put_label(const struct reading *reading, struct buffer *out)
{
    buffer_puts(out, reading->title);
    if (reading->kind == READING_RATE && reading->interval_ns)
        buffer_printf(out, " (%s / %g sec)", *reading->unit ? reading->unit : "Count",
                      (double)reading->interval_ns / 1e9);
    else if (*reading->unit)
        buffer_printf(out, " (%s)", reading->unit);
}

// The runtime escapes nothing, so a comma is taken for part of a value unless another key follows it.
void reading_put_tags(const struct reading *reading, struct buffer *out)
{
    if (!*reading->tags)
        return;
    buffer_put_char(out, '[');
    for (const char *at = reading->tags; *at; at++)
        buffer_put_char(out, (char)(*at == ',' && at[1 + strcspn(at + 1, ",=")] == '=' ? ';' : *at));
    buffer_put_char(out, ']');
}

uint64_t reading_series_key(const struct reading *reading)
{
    const char *const parts[] = {reading->provider, reading->name,       reading->unit,
                                 reading->tags,     reading->meter_tags, reading->instrument_tags};
    uint64_t key = 1 + (uint64_t)reading->kind;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (const char *at = parts[i]; *at; at++)
            key = map_hash(key ^ (uint8_t)*at);
        key = map_hash(key + 1);
    }
    return key;
}

double reading_per_second(const struct reading *reading)
{
    bool scales = reading->kind == READING_RATE && reading->interval_ns > 0;
    return scales ? reading->value * (1e9 / (double)reading->interval_ns) : reading->value;
}

uint64_t reading_megabytes(const struct reading *reading)
{
    return reading->value > 0 && reading->value < 1e12 ? (uint64_t)llround(reading->value * 1e6) : 0;
}
