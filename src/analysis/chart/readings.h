// The counters that the doctor reads, of either kind and from any source, as figures. A zeroed one is empty and ready.
#pragma once
#include "analysis/chart/chart.h"
#include "model/reading.h"

struct readings {
    struct course figures[FIGURES];
    enum {
        FROM_NOWHERE,
        FROM_KERNEL,
        FROM_EVENT_COUNTER,
        FROM_METER
    } sources[FIGURES]; // the first to come has the figure
};

void readings_deinit(struct readings *readings);
void readings_take(void *context, const struct reading *reading);

// `origin_s` is the wall clock at their time 0.
void readings_enter(const struct readings *readings, double origin_s, bool are_burdened, struct chart *chart);
