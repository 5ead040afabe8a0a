#include "model/thread_stacks.h"

void thread_groups_deinit(struct thread_groups *groups)
{
    array_each (group, &groups->all) {
        array_deinit(&group->frames);
        array_deinit(&group->threads);
    }
    array_deinit(&groups->all);
    arena_deinit(&groups->arena);
}
