#include "analysis/chart/hidden_waits.h"

#include "decode/thread_samples.h"
#include "model/framework.h"

// Of the time. A thread that ran for more was computing in native code.
#define MOST_RUNNING 0.2

static bool stands_in_users_code(const struct chart *chart, const struct clue *clue)
{
    const struct profile *names = &chart->names;
    double running_s = (double)map_get(&chart->thread_cpu_ns, clue->thread) / 1e9;
    return clue->stack && !(running_s > MOST_RUNNING * chart->seconds) &&
           method_is_users(method_table_get(&names->methods, stack_table_node(&names->stacks, clue->stack).frame));
}

static void reveal(struct chart *chart, struct clue *clue)
{
    struct profile *names = &chart->names;
    clue->is_waiting = true;
    clue->stack = stack_table_push(&names->stacks, clue->stack,
                                   method_table_add(&names->methods, MARKER_METHOD(FRAME_OF_HIDDEN_WAIT)));
}

// These runtimes do tell whether a thread was in managed code, and a stack that ever was is one that runs.
void chart_reveal_waits(struct chart *chart)
{
    if (!chart->version || chart->version >= 9)
        return;
    SCOPED(map) struct map running = {0};
    array_each (clue, &chart->evidence[EVIDENCE_WALL])
        if (clue->kind == SAMPLE_WAS_MANAGED && clue->count > 1)
            *map_at(&running, clue->stack) = true;
    array_each (clue, &chart->evidence[EVIDENCE_WALL])
        if (!map_get(&running, clue->stack) && stands_in_users_code(chart, clue))
            reveal(chart, clue);
    array_each (clue, &chart->evidence[EVIDENCE_MOMENT])
        if (clue->is_waiting && stands_in_users_code(chart, clue))
            reveal(chart, clue);
}
