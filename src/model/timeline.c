#include "model/timeline.h"

struct span {
    int64_t start_ns, end_ns;
    uint64_t stack;
};

void timeline_deinit(struct timeline *timeline)
{
    array_deinit(&timeline->threads);
    map_deinit(&timeline->thread_numbers);
    spool_deinit(&timeline->spans);
    free(STEAL(timeline->stack_map));
}

void timeline_add(struct timeline *timeline, const struct sample *sample)
{
    uint64_t *number = map_at(&timeline->thread_numbers, sample->thread);
    if (!*number) {
        *array_push(&timeline->threads) = (struct timeline_thread){sample->thread};
        *number = timeline->threads.count;
    }
    struct timeline_thread *thread = &timeline->threads.items[*number - 1];
    struct span span = {MAX_OF(sample->time_ns, thread->end_ns), .stack = sample->stack};
    if (sample->duration_ns <= 0 || __builtin_add_overflow(span.start_ns, sample->duration_ns, &span.end_ns))
        return;
    thread->end_ns = span.end_ns;
    spool_add(&timeline->spans, *number - 1, &span, sizeof span);
}

struct replay {
    const struct stack_table *stacks;
    void (*visit)(void *context, struct timeline_step step);
    void *context;
    uint32_t current;
    struct frame_list to_enter;
};

// Leaves frames down to what the two stacks share, and enters the rest. A caller's id is lower than its callee's, so
// the higher of two ids is never the shared part.
static void move_to(struct replay *replay, uint32_t stack, int64_t time_ns)
{
    for (uint32_t next = stack; next != replay->current;) {
        if (replay->current > next) {
            replay->visit(replay->context, (struct timeline_step){false, replay->current, time_ns});
            replay->current = stack_table_node(replay->stacks, replay->current).caller;
        } else {
            *array_push(&replay->to_enter) = next;
            next = stack_table_node(replay->stacks, next).caller;
        }
    }
    while (replay->to_enter.count)
        replay->visit(replay->context,
                      (struct timeline_step){true, replay->to_enter.items[--replay->to_enter.count], time_ns});
    replay->current = stack;
}

void timeline_replay(struct timeline *timeline, size_t thread_index, const struct stack_table *stacks,
                     void (*visit)(void *context, struct timeline_step step), void *context)
{
    struct replay replay = {stacks, visit, context};
    SCOPED(spool_reader) struct spool_reader reader = {.spool = &timeline->spans, .lane = thread_index};
    int64_t end_ns = 0;
    for (struct cursor *c; !timeline->threads.items[thread_index].is_left_out && (c = spool_reader_next(&reader));) {
        struct span span = {0};
        span.start_ns = (int64_t)cursor_u64(c);
        span.end_ns = (int64_t)cursor_u64(c);
        span.stack = cursor_u64(c);
        uint32_t stack = timeline->stack_map ? timeline->stack_map[span.stack] : (uint32_t)span.stack;
        if (stack == STACK_DROPPED)
            continue;
        if (span.start_ns > end_ns)
            move_to(&replay, 0, end_ns);
        move_to(&replay, stack, span.start_ns);
        end_ns = span.end_ns;
    }
    move_to(&replay, 0, end_ns);
    array_deinit(&replay.to_enter);
}
