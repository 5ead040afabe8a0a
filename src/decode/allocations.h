// Allocation events, as samples whose weight is in bytes and whose label is the type.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

// Bits of `sample.kind`.
enum allocation_kind {
    ALLOCATION_LARGE = 1 << 0,
    ALLOCATION_PINNED = 1 << 1,
    // From .NET 10's random sampling. Without this bit, from a tick, which the runtime raises about every 100 KB and
    // charges to the object that crossed the line. Each kind accounts for all the bytes, so use one of them.
    ALLOCATION_RANDOM = 1 << 2,
};

// The rest of `sample.kind` is how often the object's size has doubled beyond 128 bytes, where the runtime tells it.
enum { ALLOCATION_MAGNITUDE_SHIFT = 3, ALLOCATION_MAGNITUDES = 16 };

void allocations_listen(struct trace *trace, struct sample_sink sink);
