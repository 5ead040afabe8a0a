#include "decode/thread_history.h"

#include <string.h>

#include "base/units.h"

// A run of the runtime's samples, or a wait, comes when it has ended.
#define KEPT_NS (2 * NS_PER_SECOND)

enum { SWEEP_SLACK = 4096, MAX_STINTS = 100000 };

static void drop_first(struct thread_history *history, struct stint_list *stints, size_t count)
{
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        if (stints->items[i].task)
            history->forget(history->context, stints->items[i].task);
    stints->count -= count;
    history->count -= count;
    memmove(stints->items, stints->items + count, stints->count * sizeof *stints->items);
}

void thread_history_deinit(struct thread_history *history)
{
    array_each (stints, &history->threads) {
        drop_first(history, stints, stints->count);
        array_deinit(stints);
    }
    array_deinit(&history->threads);
    map_deinit(&history->thread_numbers);
    *history = (struct thread_history){history->forget, history->context, history->keeps_past};
}

// How many of them had begun by then.
static size_t count_begun(const struct stint_list *stints, int64_t time_ns)
{
    return array_first_where(stints, it->start_ns > time_ns);
}

static void sweep(struct thread_history *history, int64_t now_ns)
{
    bool is_full = history->count > MAX_STINTS;
    array_each (stints, &history->threads) {
        size_t begun = count_begun(stints, now_ns - KEPT_NS), outdated = begun ? begun - 1 : 0;
        drop_first(history, stints, is_full ? MAX_OF(outdated, stints->count / 2) : outdated);
    }
    history->count_after_sweep = history->count;
}

void thread_history_add(struct thread_history *history, uint64_t thread, struct stint stint)
{
    uint64_t *number = map_at(&history->thread_numbers, thread);
    if (!*number) {
        (void)array_push(&history->threads);
        *number = history->threads.count;
    }
    struct stint_list *stints = &history->threads.items[*number - 1];
    if (!history->keeps_past)
        drop_first(history, stints, stints->count);
    *array_push(stints) = stint;
    if (++history->count > history->count_after_sweep + history->count_after_sweep / 4 + SWEEP_SLACK)
        sweep(history, stint.start_ns);
}

struct stint thread_history_find(const struct thread_history *history, uint64_t thread, int64_t time_ns,
                                 int64_t *out_end_ns)
{
    uint64_t number = map_get(&history->thread_numbers, thread);
    const struct stint_list *stints = number ? &history->threads.items[number - 1] : &(struct stint_list){0};
    size_t begun = count_begun(stints, time_ns);
    *out_end_ns = begun < stints->count ? stints->items[begun].start_ns : INT64_MAX;
    return begun ? stints->items[begun - 1] : (struct stint){0};
}
