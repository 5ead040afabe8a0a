#include "decode/operation_clock.h"

void operation_clock_advance(struct operation_clock *clock, int64_t time_ns)
{
    if (time_ns <= clock->now_ns)
        return;
    clock->paused_ns += clock->is_paused ? time_ns - clock->now_ns : 0;
    clock->now_ns = time_ns;
}

struct operation_meter operation_meter_start(const struct operation_clock *clock)
{
    return (struct operation_meter){.read_ns = clock->now_ns, .paused_ns = clock->paused_ns};
}

void operation_meter_read(struct operation_meter *meter, const struct operation_clock *clock,
                          struct operation *operation)
{
    int64_t paused_ns = clock->paused_ns - meter->paused_ns;
    operation->parts_ns[PART_GC] += paused_ns;
    for (int part = PART_LOCK; part <= PART_CALL; part++) {
        if (meter->waits[part]) {
            operation->parts_ns[part] += clock->now_ns - meter->read_ns - paused_ns;
            break;
        }
    }
    meter->read_ns = clock->now_ns;
    meter->paused_ns = clock->paused_ns;
}
