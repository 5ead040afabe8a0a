// The thread pool: managed from .NET 6 on, and native before. Its queues have always been managed.
#include "inspect/walk.h"

enum { SEGMENT_LIMIT = 1 << 16 };

static uint64_t static_value(struct clr *clr, const char *type, const char *name)
{
    const struct clr_field *field = clr_find_field(clr, clr_core_type(clr, type), name);
    return field ? clr_read_value(clr, clr_static_address(clr, field, 0), field->element) : 0;
}

// The elements of an array whose first word is not 0.
static int64_t count_filled(struct clr *clr, uint64_t address)
{
    struct clr_object array;
    int64_t count = 0;
    uint64_t word;
    if (clr_object_at(clr, address, &array))
        for (uint64_t i = 0; i < array.length &&
                             clr_read(clr, address + ARRAY_DATA + i * array.type->component_size, &word, sizeof word);
             i++)
            count += word != 0;
    return count;
}

// Of a ConcurrentQueue or of a worker's own. Both clear an item's slot when they hand it out.
static int64_t count_queued(struct clr *clr, uint64_t queue)
{
    int64_t count = count_filled(clr, clr_field_value(clr, queue, "m_array"));
    uint64_t segment = clr_field_value(clr, queue, "_head");
    for (int i = 0; segment && i < SEGMENT_LIMIT; i++, segment = clr_field_value(clr, segment, "_nextSegment"))
        count += count_filled(clr, clr_field_value(clr, segment, "_slots"));
    return count;
}

static int64_t count_queued_in_all(struct clr *clr, uint64_t address)
{
    struct clr_object queues;
    int64_t count = 0;
    if (clr_object_at(clr, address, &queues))
        for (uint64_t i = 0; i < queues.length && i < SEGMENT_LIMIT; i++)
            count += count_queued(clr, clr_read_word(clr, address + ARRAY_DATA + 8 * i));
    return count;
}

static int64_t count_work(struct clr *clr)
{
    static const char locals[] = "System.Threading.ThreadPoolWorkQueue+WorkStealingQueueList";
    uint64_t work = static_value(clr, "System.Threading.ThreadPool", "s_workQueue") |
                    static_value(clr, "System.Threading.ThreadPoolGlobals", "workQueue");
    return count_queued(clr, clr_field_value(clr, work, "workItems")) +
           count_queued(clr, clr_field_value(clr, work, "highPriorityWorkItems")) +
           count_queued_in_all(clr, clr_field_value(clr, work, "_assignableWorkItemQueues")) +
           count_queued_in_all(clr, static_value(clr, locals, "_queues") | static_value(clr, locals, "s_queues"));
}

// Its counts are 16 bits each: first the threads that are working, then all.
static bool read_portable(struct clr *clr, struct pool_state *out)
{
    struct clr_object pool;
    if (!clr_object_at(clr, static_value(clr, "System.Threading.PortableThreadPool", "ThreadPoolInstance"), &pool))
        return false;
    const struct clr_field *separated = clr_find_field(clr, pool.type, "_separated");
    const struct clr_field *counts =
        separated ? clr_find_field(clr, clr_type_at(clr, separated->type), "counts") : NULL;
    if (!counts)
        return false;
    uint64_t packed = clr_read_word(clr, pool.address + OBJECT_DATA + separated->offset + counts->offset);
    int32_t running = (uint16_t)packed, workers = (uint16_t)(packed >> 16);
    *out = (struct pool_state){true,
                               true,
                               (int32_t)clr_field_value(clr, pool.address, "_cpuUtilization"),
                               workers,
                               running,
                               workers - running,
                               0,
                               (int32_t)clr_field_value(clr, pool.address, "_minThreads"),
                               (int32_t)clr_field_value(clr, pool.address, "_maxThreads")};
    return true;
}

void clr_read_pool(struct clr *clr, struct process_state *state)
{
    struct sos_thread_pool native;
    state->pool = (struct pool_state){false, false, -1, -1, -1, -1, -1, -1, -1, -1};
    if (!read_portable(clr, &state->pool) && dac_get(clr->dac, SOS_THREAD_POOL, &native, sizeof native) &&
        native.max_workers)
        state->pool = (struct pool_state){true,
                                          false,
                                          native.cpu_percent,
                                          native.idle + native.working + native.retired,
                                          native.working,
                                          native.idle,
                                          native.retired,
                                          native.min_workers,
                                          native.max_workers};
    if (state->pool.exists)
        state->pool.queued = count_work(clr);
}
