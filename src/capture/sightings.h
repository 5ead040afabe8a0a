// The stacks in which one thread was seen at work: an even selection of the latest, of bounded size. A zeroed set is
// empty and ready.
#pragma once
#include "base/array.h"
#include "model/event.h"

struct sighted_stack {
    int64_t time_ns;
    uint64_t *frames;
    uint32_t depth;
};

struct sightings {
    ARRAY(struct sighted_stack) stacks; // oldest first
    uint64_t offered, stride;           // every `stride`th is kept
};

void sightings_deinit(struct sightings *sightings);

// Copies `stack`, and puts `root` below it unless that is 0.
void sightings_add(struct sightings *sightings, int64_t time_ns, const struct event_stack *stack, uint64_t root);

// Keeps the stacks for which `keeps` is true.
void sightings_filter(struct sightings *sightings, bool (*keeps)(void *context, const struct sighted_stack *stack),
                      void *context);
