// Views of a runtime's memory: of a dump, or of a live process.
#pragma once
#include "jobs/analyse.h"
#include "target/target.h"

// For jobs/analyse.c: opens the dump in `input`, and runs the analysis's view.
struct error *inspection_of_dump(struct analysis *analysis, struct input *input);

// Whether `asked` can be had of a live process by pausing it.
bool inspection_has_view(const struct view *asked);

// Pauses the process, and runs the view. Needs no diagnostics socket.
struct error *inspection_of_process(const struct target_spec *spec, const struct view *asked,
                                    const struct view_options *options, const struct messenger *messenger,
                                    struct analysis **out);
