// Wall-clock times beside the offsets of a report.
#pragma once
#include "model/report.h"

// Each column of UNIT_TIME_MS gets a companion with the ISO time, `start_utc` for `start_ms`, which text shows in its
// place. The tables are streamed from then on, so sort and cut them first.
void report_add_utc(struct report *report, int64_t start_unix_ns);
