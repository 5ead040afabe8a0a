// Knows which code lies where in a process, and so turns the kernel's chains of addresses into stacks for a recording.
#pragma once
#include "capture/own_frames.h"
#include "target/perf.h"

struct address_space;

// Borrows both.
struct address_space *address_space_create(const struct process *process, struct own_frames *frames);
void address_space_destroy(struct address_space *space);

// Takes in what the process has mapped now.
void address_space_survey(struct address_space *space);

// Replaces whatever lay there.
void address_space_map(struct address_space *space, const struct mapping *mapping);

// Managed frames keep their addresses, which the runtime's events name. All others become our own frames. The result
// lasts until the next call.
struct event_stack address_space_translate(struct address_space *space, const struct perf_sample *sample);
