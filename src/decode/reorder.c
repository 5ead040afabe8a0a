#include "decode/reorder.h"

enum { MAX_HELD_BYTES = 32 * 1024 * 1024 };

struct held_event {
    struct event event;
    uint64_t arrival;
    uint8_t payload[];
};

void reorder_deinit(struct reorder *reorder)
{
    array_each (held, &reorder->heap)
        free(*held);
    array_deinit(&reorder->heap);
}

static bool is_before(const struct held_event *a, const struct held_event *b)
{
    return a->event.time_ns != b->event.time_ns ? a->event.time_ns < b->event.time_ns : a->arrival < b->arrival;
}

static void deliver_oldest(struct reorder *reorder)
{
    struct held_event **heap = reorder->heap.items, *last = heap[--reorder->heap.count];
    AUTO_FREE struct held_event *oldest = heap[0];
    size_t hole = 0;
    for (size_t child = 1; child < reorder->heap.count; hole = child, child = 2 * child + 1) {
        child += child + 1 < reorder->heap.count && is_before(heap[child + 1], heap[child]);
        if (!is_before(heap[child], last))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    reorder->held_bytes -= sizeof *oldest + oldest->event.payload_size;
    reorder->deliver(reorder->context, &oldest->event);
}

void reorder_hold(struct reorder *reorder, const struct event *event)
{
    struct held_event *held = xmalloc(sizeof *held + event->payload_size);
    *held = (struct held_event){*event, reorder->arrivals++};
    held->event.payload = memcpy(held->payload, event->payload, event->payload_size);
    reorder->held_bytes += sizeof *held + event->payload_size;

    size_t hole = reorder->heap.count;
    array_extend(&reorder->heap, hole + 1);
    for (; hole && is_before(held, reorder->heap.items[(hole - 1) / 2]); hole = (hole - 1) / 2)
        reorder->heap.items[hole] = reorder->heap.items[(hole - 1) / 2];
    reorder->heap.items[hole] = held;

    reorder->late += reorder->forced_ns && event->time_ns < reorder->forced_ns;
    while (reorder->held_bytes > MAX_HELD_BYTES) {
        reorder->forced_ns = MAX_OF(reorder->forced_ns, reorder->heap.items[0]->event.time_ns);
        deliver_oldest(reorder);
    }
}

void reorder_release(struct reorder *reorder, int64_t time_ns)
{
    while (reorder->heap.count && reorder->heap.items[0]->event.time_ns <= time_ns)
        deliver_oldest(reorder);
}
