#include "analysis/slowest.h"

#include <string.h>

enum { USUAL_LIMIT = 100, LARGEST_LIMIT = 100000 };

struct slowest slowest_for(size_t row_limit)
{
    return (struct slowest){.limit = row_limit == SIZE_MAX ? USUAL_LIMIT : MIN_OF(row_limit, LARGEST_LIMIT),
                            .bar_ns = -1};
}

static void drop_after(struct slowest *slowest, size_t count)
{
    while (slowest->kept.count > count)
        free((char *)slowest->kept.items[--slowest->kept.count].operation.detail);
}

void slowest_deinit(struct slowest *slowest)
{
    drop_after(slowest, 0);
    array_deinit(&slowest->kept);
}

static int compare_slowest_first(const void *left, const void *right)
{
    const struct operation *a = left, *b = right;
    int order = COMPARE(operation_duration_ns(b), operation_duration_ns(a));
    return order ? order : COMPARE(a->id, b->id);
}

void slowest_settle(struct slowest *slowest)
{
    array_sort(&slowest->kept, compare_slowest_first);
    if (slowest->kept.count > slowest->limit)
        slowest->bar_ns = operation_duration_ns(&slowest->kept.items[slowest->limit].operation);
    drop_after(slowest, slowest->limit);
}

void slowest_offer(struct slowest *slowest, const struct operation *operation, const char *within)
{
    slowest->offered++;
    if (operation_duration_ns(operation) <= slowest->bar_ns)
        return;
    struct slow_operation *copy = array_push(&slowest->kept);
    *copy = (struct slow_operation){*operation, within};
    copy->operation.parent = NULL;
    copy->operation.detail = operation->detail ? xstrdup(operation->detail) : NULL;
    const char *trace_id = operation_trace_id(operation);
    if (trace_id)
        memcpy(copy->operation.trace_id, trace_id, sizeof copy->operation.trace_id);
    if (slowest->kept.count > 2 * slowest->limit)
        slowest_settle(slowest);
}
