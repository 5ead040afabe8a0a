// What a worker makes of an upload: it refuses a file that is no sound recording, and sums up one that is as JSON.
//
//     sha256, kind, app, time_ms, duration_ms, cpu_cores, alloc_bytes_per_second, gc_pause_percent
//     standing: "steady", "warm-up", "too-few-samples", or "not-compared" for what has no stacks
//     shares: {"cpu": SHARES, "alloc": SHARES}, as fleet/hub/shares.h writes them
//     findings, warnings: the doctor's
#pragma once
#include "base/buffer.h"
#include "base/error.h"

// `sha256` is what the file must have, or NULL.
struct error *examine_upload(const char *path, const char *sha256, struct buffer *out);
