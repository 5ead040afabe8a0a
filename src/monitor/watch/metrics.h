// The latest value of each of a process's series, and the page that Prometheus reads: text format 0.0.4.
#pragma once
#include "base/map.h"
#include "model/reading.h"
#include "monitor/processes/subject.h"

enum { METRICS_MAX_SERIES = 10000 };

// A zeroed one is empty and ready.
struct metrics {
    ARRAY(struct metric) all;
    struct map numbers; // series -> index + 1
    uint64_t left_out;  // readings of series beyond the limit
};

void metrics_deinit(struct metrics *metrics);

// Returns false for the first reading that is left out.
bool metrics_take(struct metrics *metrics, const struct subject_identity *id, const struct reading *reading);

// A zeroed one is empty and ready. It borrows from each process's metrics until it is written.
struct metrics_page {
    ARRAY(const struct metric *) rows;
};

// Leaves out series that have stopped.
void metrics_page_add(struct metrics_page *page, const struct metrics *metrics);

// Leaves the page empty.
void metrics_page_write(struct metrics_page *page, struct buffer *out);
