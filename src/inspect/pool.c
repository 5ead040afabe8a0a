// The thread pool: managed from .NET 6 on, and native before. Its queues have always been managed.
#include "inspect/state.h"
#include "inspect/walk.h"

enum { SEGMENT_LIMIT = 1 << 16 };

static uint64_t static_value(struct clr *clr, const char *type, const char *name)
{
    const struct clr_field *field = clr_find_field(clr, clr_core_type(clr, type), name);
    return field ? clr_read_value(clr, clr_static_address(clr, field, 0), field->element) : 0;
}

struct work_search {
    struct clr *clr;
    void (*visit)(void *context, const char *queue, uint64_t item);
    void *context;
};

// An element begins with its item.
static void visit_slots(const struct work_search *search, const char *name, uint64_t address)
{
    struct clr_object array;
    uint64_t item;
    if (!clr_object_at(search->clr, address, &array))
        return;
    for (uint64_t i = 0;
         i < array.length &&
         clr_read(search->clr, address + ARRAY_DATA + i * array.type->component_size, &item, sizeof item);
         i++)
        if (item)
            search->visit(search->context, name, item);
}

// A ConcurrentQueue or a worker's own. Both clear an item's slot when they hand it out.
static void visit_queue(const struct work_search *search, const char *name, uint64_t queue)
{
    struct clr *clr = search->clr;
    visit_slots(search, name, clr_field_value(clr, queue, "m_array"));
    uint64_t segment = clr_field_value(clr, queue, "_head");
    for (int i = 0; segment && i < SEGMENT_LIMIT; i++, segment = clr_field_value(clr, segment, "_nextSegment"))
        visit_slots(search, name, clr_field_value(clr, segment, "_slots"));
}

static void visit_queues(const struct work_search *search, const char *name, uint64_t address)
{
    struct clr_object queues;
    if (clr_object_at(search->clr, address, &queues))
        for (uint64_t i = 0; i < queues.length && i < SEGMENT_LIMIT; i++)
            visit_queue(search, name, clr_read_word(search->clr, address + ARRAY_DATA + 8 * i));
}

void clr_each_work_item(struct clr *clr, void (*visit)(void *context, const char *queue, uint64_t item), void *context)
{
    static const char locals[] = "System.Threading.ThreadPoolWorkQueue+WorkStealingQueueList";
    const struct work_search search = {clr, visit, context};
    uint64_t work = static_value(clr, "System.Threading.ThreadPool", "s_workQueue") |
                    static_value(clr, "System.Threading.ThreadPoolGlobals", "workQueue");
    visit_queue(&search, "Global high-pri", clr_field_value(clr, work, "highPriorityWorkItems"));
    visit_queue(&search, "Global", clr_field_value(clr, work, "workItems"));
    visit_queues(&search, "Global", clr_field_value(clr, work, "_assignableWorkItemQueues"));
    visit_queues(&search, "Local", static_value(clr, locals, "_queues") | static_value(clr, locals, "s_queues"));
}

static void count_item(void *count, const char *queue, uint64_t item)
{
    (void)queue, (void)item;
    ++*(int64_t *)count;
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
    if (!state->pool.exists)
        return;
    state->pool.queued = 0;
    clr_each_work_item(clr, count_item, &state->pool.queued);
}
