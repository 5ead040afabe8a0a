#include "capture/heap_cost.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "capture/room.h"

// Measured on heaps of 6 to 25 million small objects.
enum {
    BYTES_PER_OBJECT = 48,
    PAUSE_NS_PER_OBJECT = 200,
    BACKLOG_BYTES_PER_OBJECT = 8, // of the 56 that an object takes in the stream
    OWN_BYTES_PER_OBJECT = 36,
};

enum { SMALLEST_BUFFER_MB = 8, USUAL_BUFFER_MB = 256, LARGEST_BUFFER_MB = 1 << 16 };

// Whether the group that limits the target limits us too, as it does after `kubectl exec`.
static bool is_ours_too(const struct cgroup *cgroup)
{
    SCOPED(process) struct process self = {0};
    process_init(&self, getpid());
    SCOPED(cgroup) struct cgroup own;
    cgroup_init(&own, &self);
    struct stat a, b;
    return fstat(cgroup->memory, &a) == 0 && fstat(own.memory, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

struct heap_cost heap_cost_estimate(const struct process *process, const struct cgroup *cgroup)
{
    SCOPED(buffer) struct buffer text = {0};
    const char *status = process_read(process, "status", &text);
    uint64_t objects = (procfs_number(status, "RssAnon:") + procfs_number(status, "VmSwap:")) * KIB / BYTES_PER_OBJECT;
    struct room room = room_measure(cgroup);
    struct heap_cost cost = {
        .resident_bytes = procfs_number(status, "VmRSS:") * KIB,
        .pause_ns = (int64_t)objects * PAUSE_NS_PER_OBJECT,
        .growth_bytes = MAX_OF(objects * BACKLOG_BYTES_PER_OBJECT, SMALLEST_BUFFER_MB * MIB),
        .own_bytes = !room.is_cgroups || is_ours_too(cgroup) ? objects * OWN_BYTES_PER_OBJECT : 0,
        .limit_bytes = room.limit,
        .is_cgroups_limit = room.is_cgroups,
        .free_bytes = room.free,
    };
    uint64_t reserved = room_margin(room.limit, MARGIN_TO_KEEP) + cost.own_bytes;
    cost.spare_bytes = !room.limit ? UINT64_MAX : room.free - MIN_OF(room.free, reserved);
    return cost;
}

void heap_cost_fit(struct heap_cost *cost)
{
    uint64_t room = cost->free_bytes - MIN_OF(cost->free_bytes, room_margin(cost->limit_bytes, MARGIN_TO_KEEP));
    uint64_t least_buffer = SMALLEST_BUFFER_MB * MIB;
    if (cost->growth_bytes <= cost->spare_bytes || room < least_buffer + MIB)
        return;
    if (cost->own_bytes) {
        cost->most_objects = MIN_OF(room / (BACKLOG_BYTES_PER_OBJECT + OWN_BYTES_PER_OBJECT),
                                    (room - least_buffer) / OWN_BYTES_PER_OBJECT);
        cost->own_bytes = cost->most_objects * OWN_BYTES_PER_OBJECT;
    }
    cost->growth_bytes = cost->spare_bytes = room - cost->own_bytes;
}

struct error *heap_cost_check(const struct heap_cost *cost)
{
    bool is_nearly_full = cost->is_cgroups_limit && cost->free_bytes <= room_margin(cost->limit_bytes, MARGIN_TO_BEGIN);
    if (cost->growth_bytes <= cost->spare_bytes && !is_nearly_full)
        return NULL;
    AUTO_FREE char *own =
        cost->own_bytes ? xasprintf(", clrlens would take %s beside it", format_size((int64_t)cost->own_bytes).text)
                        : NULL;
    struct error *err = error_create(
        ERROR_UNREACHABLE,
        "a snapshot could get the process killed: it would grow by about %s%s, and only %s is free of %s %s",
        format_size((int64_t)cost->growth_bytes).text, own ? own : "", format_size((int64_t)cost->free_bytes).text,
        cost->is_cgroups_limit ? "its memory limit of" : "the machine's", format_size((int64_t)cost->limit_bytes).text);
    return error_hint(err, "%stake it earlier, while the heap is smaller; or accept the risk with --force",
                      own && cost->is_cgroups_limit ? "run clrlens outside the process's container; or " : "");
}

uint32_t heap_cost_largest_buffer_mb(const struct heap_cost *cost)
{
    return (uint32_t)MIN_OF(MAX_OF(cost->spare_bytes, cost->growth_bytes) / MIB, LARGEST_BUFFER_MB);
}

uint32_t heap_cost_first_buffer_mb(const struct heap_cost *cost)
{
    uint64_t ample_mb = MAX_OF(cost->resident_bytes / MIB, USUAL_BUFFER_MB);
    return (uint32_t)MIN_OF(ample_mb, heap_cost_largest_buffer_mb(cost));
}

bool heap_cost_is_critical(const struct cgroup *cgroup)
{
    struct room room = room_measure(cgroup);
    return room.free < room_margin(room.limit, MARGIN_TO_GO_ON);
}
