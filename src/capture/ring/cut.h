// Copies the latest part of one of our own trace files onto a new tape, behind the names that it needs. Events are
// numbered afresh, so the cut reads as no loss. The file may grow meanwhile.
#pragma once
#include "capture/ring/tape.h"

// The part begins with the first event that is behind both.
struct cut_point {
    int64_t time_ns; // in the file's own time
    uint64_t offset;
};

struct cut;

// Borrows `from`, which is a file's sink, and takes over `to`.
struct cut *cut_create(struct sink *from, struct cut_point point, struct sink *to);
void cut_destroy(struct cut *cut);
DEFINE_AUTO(cut)

// Reads up to `bytes` further. Once it has caught up with the file, moves the tape to `out` and sets `*out_is_done`.
struct error *cut_advance(struct cut *cut, uint64_t bytes, bool *out_is_done, struct tape *out);

// Once it is done: how much of the tape is names and the like, which no cut makes smaller.
uint64_t cut_lasting_bytes(const struct cut *cut);
