// The memory through which the kernel hands over one CPU's perf records, as perf_event_open(2) describes it.
#pragma once
#include <linux/perf_event.h>

#include "base/buffer.h"
#include "base/cursor.h"

// A zeroed one is not mapped.
struct perf_ring {
    struct perf_event_mmap_page *control;
    size_t size;         // of the data: a power of two
    struct buffer whole; // a record that wraps around the end, in one piece
};

// `size` is a power of two, and counts as locked memory. False with errno set.
bool perf_ring_init(struct perf_ring *ring, int event, size_t size);
void perf_ring_deinit(struct perf_ring *ring);

bool perf_ring_is_nearly_full(const struct perf_ring *ring);

// The oldest record, which stays until perf_ring_consume. False if there is none.
bool perf_ring_peek(struct perf_ring *ring, struct perf_event_header *out_header, struct cursor *out_body);
void perf_ring_consume(struct perf_ring *ring, const struct perf_event_header *header);
