// The source lines of frames, from the portable PDB that lies beside an assembly or inside it.
#pragma once
#include "inspect/clr.h"

// Remembers the files that it has read, and its answers.
struct clr_sources;
struct clr_sources *clr_sources_create(struct clr *clr);
void clr_sources_destroy(struct clr_sources *sources);

struct source_line {
    const char *path; // lasts as long as `sources`
    uint32_t line;    // 0 if it is not known
};

// `address` is in the instruction in question, and so before the one that a call returns to.
struct source_line clr_source_line(struct clr_sources *sources, uint64_t method_desc, uint64_t address);
