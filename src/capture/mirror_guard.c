#include "capture/mirror_guard.h"

#include "base/text.h"
#include "decode/layouts.h"

struct running_thread {
    uint64_t id;
    ARRAY(uint64_t) frames;
};

struct mirror_guard {
    struct own_frames *frames;
    uint32_t mirror_type;
    struct map intruders; // type id -> 1
    ARRAY(struct running_thread) running;
    struct map numbers; // thread -> index + 1
};

static bool is_taken_for_sample(const struct event_type *type)
{
    enum { OBJECTS_OFTEN = FROM_RUNTIME + 20, OBJECTS_SELDOM = FROM_RUNTIME + 32 };
    if (text_starts_with(type->provider, RUNTIME_PROVIDER) || text_equal(type->provider, SAMPLER_PROVIDER))
        return type->known == EVENT_ALLOCATION_TICK || type->known == OBJECTS_OFTEN || type->known == OBJECTS_SELDOM;
    return !text_equal(type->name, "SetActivityId"); // which they ignore, and which is most of a trace of requests
}

static void on_defined(void *context, uint32_t type_id, const struct event_type *type)
{
    struct mirror_guard *guard = context;
    if (is_taken_for_sample(type))
        *map_at(&guard->intruders, type_id) = 1;
}

static void note_running(struct mirror_guard *guard, uint64_t id, const struct event_stack *stack)
{
    uint64_t *number = map_at(&guard->numbers, id);
    if (!*number) {
        *array_push(&guard->running) = (struct running_thread){id};
        *number = guard->running.count;
    }
    struct running_thread *thread = &guard->running.items[*number - 1];
    array_extend(&thread->frames, stack->depth);
    memcpy(thread->frames.items, stack->frames, stack->depth * sizeof *stack->frames);
    thread->frames.count = stack->depth;
}

static void note_idle(struct mirror_guard *guard, uint64_t id)
{
    uint64_t number = map_remove(&guard->numbers, id);
    if (!number)
        return;
    struct running_thread *gap = &guard->running.items[number - 1];
    array_deinit(&gap->frames);
    *gap = guard->running.items[--guard->running.count];
    if (gap->id != id)
        *map_at(&guard->numbers, gap->id) = number;
}

static void repeat_mirror(struct mirror_guard *guard, const struct event *intruder)
{
    uint64_t number = map_get(&guard->numbers, intruder->thread);
    uint64_t idle = number ? 0 : own_frames_address(guard->frames, OWN_FRAME_IDLE);
    const struct running_thread *thread = number ? &guard->running.items[number - 1] : NULL;
    struct event_stack stack = thread ? (struct event_stack){thread->frames.items, (uint32_t)thread->frames.count}
                                      : (struct event_stack){&idle, 1};
    uint32_t state = thread ? MIRROR_RUNNING : MIRROR_IDLE;
    struct event event = {
        .stack = &stack, .payload = (uint8_t *)&state, .payload_size = sizeof state, .thread = intruder->thread};
    recorder_add(guard->frames->recorder, guard->mirror_type, intruder->time_ns + 1, &event);
}

static void on_written(void *context, uint32_t type_id, const struct event *event)
{
    struct mirror_guard *guard = context;
    if (type_id == guard->mirror_type && event->payload[0] == MIRROR_RUNNING)
        note_running(guard, event->thread, event->stack);
    else if (type_id == guard->mirror_type)
        note_idle(guard, event->thread);
    else if (event->thread != OWN_THREAD && map_get(&guard->intruders, type_id))
        repeat_mirror(guard, event);
}

struct mirror_guard *mirror_guard_create(struct own_frames *frames, uint32_t mirror_type)
{
    struct mirror_guard *guard = NEW(struct mirror_guard);
    *guard = (struct mirror_guard){frames, mirror_type};
    recorder_tap(frames->recorder, (struct recorder_tap){guard, on_defined, on_written});
    return guard;
}

void mirror_guard_destroy(struct mirror_guard *guard)
{
    if (!guard)
        return;
    recorder_tap(guard->frames->recorder, (struct recorder_tap){0});
    array_each (thread, &guard->running)
        array_deinit(&thread->frames);
    array_deinit(&guard->running);
    map_deinit(&guard->numbers);
    map_deinit(&guard->intruders);
    free(guard);
}
