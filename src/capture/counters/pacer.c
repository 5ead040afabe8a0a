#include "capture/counters/pacer.h"

struct pacer_series {
    double sum;
    unsigned count;
    int64_t covered_ns;
};

void pacer_deinit(struct pacer *pacer)
{
    array_deinit(&pacer->series);
    map_deinit(&pacer->numbers);
}

bool pacer_take(struct pacer *pacer, struct reading *reading)
{
    if (reading->interval_ns >= pacer->interval_ns || reading->kind == READING_QUANTILE || reading->lacks_value)
        return true;
    uint64_t *number = map_at(&pacer->numbers, reading_series_key(reading));
    if (!*number)
        *number = pacer->series.count + 1;
    struct pacer_series *series = array_at(&pacer->series, *number - 1);
    series->sum += reading->value;
    series->count++;
    series->covered_ns += reading->interval_ns;
    if (series->covered_ns < pacer->interval_ns)
        return false;
    reading->value = reading->kind == READING_RATE ? series->sum : series->sum / series->count;
    reading->interval_ns = series->covered_ns;
    *series = (struct pacer_series){0};
    return true;
}
