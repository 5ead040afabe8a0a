// Finds, for each type, the path on which it grew most between two snapshots.
#pragma once
#include "analysis/heap/heap_view.h"

struct path_growth {
    uint32_t path;  // of the later snapshot, or 0 if the type grew on none
    uint32_t owner; // the last class of the user's on it, or 0
    double count, bytes;
    double brought_bytes; // the type's growth on all paths, as far as it is below classes of the user's that multiplied
};

// By the later snapshot's types. The caller frees it.
struct path_growth *heap_path_growth(struct heap_view *before, struct heap_view *after);
