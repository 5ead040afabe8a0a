#include "capture/sightings.h"

enum { MAX_STACKS = 32 };

void sightings_deinit(struct sightings *sightings)
{
    array_each (stack, &sightings->stacks)
        free(stack->frames);
    array_deinit(&sightings->stacks);
    *sightings = (struct sightings){0};
}

void sightings_filter(struct sightings *sightings, bool (*keeps)(void *context, const struct sighted_stack *stack),
                      void *context)
{
    size_t kept = 0;
    array_each (stack, &sightings->stacks) {
        if (keeps(context, stack))
            sightings->stacks.items[kept++] = *stack;
        else
            free(stack->frames);
    }
    sightings->stacks.count = kept;
}

static bool every_other(void *toggle, const struct sighted_stack *stack)
{
    (void)stack;
    return *(bool *)toggle ^= true;
}

void sightings_add(struct sightings *sightings, int64_t time_ns, const struct event_stack *stack, uint64_t root)
{
    sightings->stride = MAX_OF(sightings->stride, 1);
    if (sightings->offered++ % sightings->stride)
        return;
    if (sightings->stacks.count == MAX_STACKS) {
        sightings_filter(sightings, every_other, &(bool){false});
        sightings->stride *= 2;
    }
    uint64_t *frames = xreallocarray(NULL, stack->depth + 1, sizeof *frames);
    memcpy(frames, stack->frames, stack->depth * sizeof *frames);
    frames[stack->depth] = root;
    *array_push(&sightings->stacks) = (struct sighted_stack){time_ns, frames, stack->depth + (root != 0)};
}
