#include "capture/room.h"

#include <fcntl.h>

#include "base/units.h"

// Beyond this, a larger limit needs no larger margin.
#define LARGEST_MARGIN_BASIS (10 * (uint64_t)GIB)

uint64_t room_margin(uint64_t limit, enum margin percent)
{
    return (MIN_OF(limit, LARGEST_MARGIN_BASIS) * percent + 99) / 100;
}

struct room room_measure(const struct cgroup *cgroup)
{
    SCOPED(buffer) struct buffer text = {0};
    const char *memory = procfs_read(AT_FDCWD, "/proc/meminfo", &text);
    struct room machine = {procfs_number(memory, "MemTotal:") * KIB, procfs_number(memory, "MemAvailable:") * KIB};
    if (!cgroup->memory_limit)
        return machine;
    struct room group = {cgroup->memory_limit, cgroup_memory_headroom(cgroup), true};
    return machine.limit && machine.free < group.free ? machine : group;
}
