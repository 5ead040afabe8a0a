#include "model/process_state.h"

#include "model/framework.h"

struct process_state *process_state_create(void)
{
    return NEW(struct process_state);
}

void process_state_destroy(struct process_state *state)
{
    if (!state)
        return;
    array_deinit(&state->threads);
    array_deinit(&state->locks);
    array_deinit(&state->deadlocks);
    array_deinit(&state->chains);
    array_deinit(&state->census);
    array_deinit(&state->notices);
    interner_deinit(&state->names);
    method_table_deinit(&state->methods);
    arena_deinit(&state->arena);
    free(state);
}

static const struct process_thread *blocker_of(const struct process_thread *thread)
{
    return thread->waits_for && thread->waits_for->owner != thread ? thread->waits_for->owner : NULL;
}

static void add_deadlock(struct process_state *state, const struct process_thread *first)
{
    size_t count = 1;
    for (const struct process_thread *thread = blocker_of(first); thread && thread != first;
         thread = blocker_of(thread))
        count++;
    const struct process_thread **threads = ARENA_NEW(&state->arena, const struct process_thread *, count);
    for (size_t i = 0; i < count && first; i++, first = blocker_of(first))
        threads[i] = first;
    *array_push(&state->deadlocks) = (struct deadlock){threads, count};
}

// A thread waits for one other at most, so a walk that meets its own tracks has found a cycle.
void process_state_find_deadlocks(struct process_state *state)
{
    const struct process_thread *threads = state->threads.items;
    AUTO_FREE size_t *tracks = xcalloc(state->threads.count + 1, sizeof *tracks);
    state->deadlocks.count = 0;
    for (size_t walk = 1; walk <= state->threads.count; walk++) {
        const struct process_thread *thread = &threads[walk - 1];
        for (; thread && !tracks[thread - threads]; thread = blocker_of(thread))
            tracks[thread - threads] = walk;
        if (thread && tracks[thread - threads] == walk)
            add_deadlock(state, thread);
    }
}

const struct stack_frame *process_thread_site(const struct process_thread *thread)
{
    const struct stack_frame *site = NULL;
    for (size_t i = 0; i < thread->frame_count; i++) {
        const struct stack_frame *frame = &thread->frames[i];
        if (!*frame->method.name)
            continue;
        if (method_is_users(frame->method))
            return frame;
        site = site ? site : frame;
    }
    return site;
}

const struct process_thread *process_state_crashed_thread(const struct process_state *state)
{
    array_each (thread, &state->threads)
        if (state->facts.signal && thread->os_id == state->facts.signal_thread)
            return thread;
    return NULL;
}
