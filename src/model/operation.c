#include "model/operation.h"

#include "base/memory.h"

const struct operation *operation_root(const struct operation *operation)
{
    while (operation->parent)
        operation = operation->parent;
    return operation;
}

int64_t operation_other_wait_ns(const struct operation *operation)
{
    static const enum time_part own_columns[] = {PART_GC, PART_LOCK, PART_DATABASE, PART_CPU};
    int64_t left_ns = operation_duration_ns(operation);
    for (size_t i = 0; i < COUNT_OF(own_columns); i++)
        left_ns -= MIN_OF(operation->parts_ns[own_columns[i]], left_ns);
    return left_ns;
}

const char *operation_trace_id(const struct operation *operation)
{
    while (operation && !*operation->trace_id)
        operation = operation->parent;
    return operation ? operation->trace_id : NULL;
}

const char *operation_kind_name(enum operation_kind kind)
{
    static const char *const names[OPERATION_KIND_COUNT] = {"request", "call", "command", "activity"};
    return names[kind];
}
