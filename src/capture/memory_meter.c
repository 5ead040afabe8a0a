// The kernel does not know what a mapping is for, so its neighbours have to tell:
//
// - The GC reserves a vast range and commits pieces of it, so its mappings form one unbroken run of writable and
//   inaccessible ones. The runtime's heaps for types look the same, in short runs.
// - glibc's arenas look like that too, but are mapped with MAP_NORESERVE.
// - A thread's stack lies right above a guard of a page or so.
#include "capture/memory_meter.h"

#include <fcntl.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "target/mappings.h"

enum { SMALLEST_GC_RANGE = 100 * MIB, LARGEST_GUARD = 64 * KIB };

// The rest after a reading, as a multiple of its cost, and the part by which memory has to move to shorten it.
enum { STEADY_REST = 2000, MOVING_REST = 200, NOTABLE_PART = 16 };

struct region {
    uint64_t start, end, resident;
    enum memory_part part; // as far as its name tells
    bool is_anonymous, is_reserved, is_arena, is_undumped;
};

struct tour {
    struct memory_use *use;
    struct region previous;
    struct {
        uint64_t size, committed, resident;
    } run;
};

static void end_run(struct tour *tour)
{
    bool has_reserve = tour->run.size > tour->run.committed;
    bool is_gc = has_reserve && tour->run.size >= SMALLEST_GC_RANGE;
    tour->use->parts[is_gc ? MEMORY_GC_HEAP : has_reserve ? MEMORY_CODE : MEMORY_NATIVE] += tour->run.resident;
    tour->use->gc_committed_bytes += is_gc ? tour->run.committed : 0;
    tour->run.size = tour->run.committed = tour->run.resident = 0;
}

static bool is_guard(const struct region *region)
{
    return region->is_anonymous && region->is_reserved && !region->is_undumped &&
           region->end - region->start <= LARGEST_GUARD;
}

static void add_region(struct tour *tour, struct region region)
{
    bool adjoins = tour->previous.end == region.start;
    if (region.is_anonymous && !region.is_reserved && adjoins && is_guard(&tour->previous))
        region.part = MEMORY_STACKS;
    bool is_in_run = region.is_anonymous && region.part == MEMORY_NATIVE && !region.is_arena && !is_guard(&region);
    if (!is_in_run || !adjoins)
        end_run(tour);
    if (is_in_run) {
        tour->run.size += region.end - region.start;
        tour->run.committed += region.is_reserved ? 0 : region.end - region.start;
        tour->run.resident += region.resident;
    } else {
        tour->use->parts[region.part] += region.resident;
    }
    tour->previous = region;
}

static enum memory_part part_by_name(const struct mapping *mapping)
{
    const char *path = mapping->path;
    if (mapping->executable || strstr(path, "doublemapper") || strstr(path, ".dll") || strstr(path, ".so"))
        return MEMORY_CODE;
    if (text_equal(path, "[stack]"))
        return MEMORY_STACKS;
    return *path == '/' ? MEMORY_MAPPED_FILES : MEMORY_NATIVE;
}

// In smaps, each mapping's line is followed by those of its figures, of which VmFlags is the last.
static bool survey_mappings(const struct process *process, struct tour *tour)
{
    SCOPED(mappings) struct mappings mappings;
    struct region region = {0};
    mappings_init_from(&mappings, process, "smaps");
    while (mappings.file && getline(&mappings.line, &mappings.capacity, mappings.file) > 0) {
        char *line = mappings.line;
        if (*line < 'A' || *line > 'Z') {
            struct mapping mapping = mapping_parse(line);
            region = (struct region){mapping.start, mapping.end, 0, part_by_name(&mapping), !*mapping.path};
        } else if (text_starts_with(line, "Rss:")) {
            region.resident = procfs_number(line, "Rss:") * KIB;
        } else if (text_starts_with(line, "VmFlags:")) {
            region.is_reserved = !strstr(line, " rd");
            region.is_arena = strstr(line, " nr");
            region.is_undumped = strstr(line, " dd");
            add_region(tour, region);
        }
    }
    end_run(tour);
    return tour->previous.end;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
    return whole - MIN_OF(whole, part);
}

// Of a cgroup's memory.stat, in version 2 or 1.
static uint64_t group_figure(const char *stat, const char *key, const char *old_key)
{
    return *procfs_field(stat, old_key) ? procfs_number(stat, old_key) : procfs_number(stat, key);
}

// A file's pages are charged to the group that read them first, so the process's may lie outside its own.
static void add_group(const struct cgroup *cgroup, const char *status, struct memory_use *use)
{
    SCOPED(buffer) struct buffer text = {0};
    const char *stat = procfs_read(cgroup->memory, "memory.stat", &text);
    use->group_bytes = stat ? cgroup_usage(cgroup).memory_bytes : 0;
    if (!use->group_bytes)
        return;
    uint64_t anonymous = group_figure(stat, "anon ", "total_rss "),
             cached = group_figure(stat, "file ", "total_cache ");
    uint64_t shared = group_figure(stat, "shmem ", "total_shmem ");
    use->parts[MEMORY_TMPFS] = less(shared, procfs_number(status, "RssShmem:") * KIB);
    use->parts[MEMORY_PAGE_CACHE] = less(less(cached, shared), procfs_number(status, "RssFile:") * KIB);
    use->parts[MEMORY_KERNEL] = less(use->group_bytes, anonymous + cached);
    use->parts[MEMORY_OTHER_PROCESSES] = less(anonymous, procfs_number(status, "RssAnon:") * KIB);
}

bool memory_use_read(const struct process *process, const struct cgroup *cgroup, struct memory_use *out)
{
    *out = (struct memory_use){0};
    if (!survey_mappings(process, &(struct tour){out}))
        return false;
    SCOPED(buffer) struct buffer text = {0};
    const char *status = process_read(process, "status", &text);
    out->swapped_bytes = procfs_number(status, "VmSwap:") * KIB;
    add_group(cgroup, status, out);
    return true;
}

struct memory_load memory_load_read(const struct process *process, const struct cgroup *cgroup)
{
    if (cgroup->memory_limit)
        return (struct memory_load){less(cgroup->memory_limit, cgroup_memory_headroom(cgroup)), cgroup->memory_limit};
    SCOPED(buffer) struct buffer text = {0};
    struct task_stat stat = {0};
    process_stat(process, &stat);
    return (struct memory_load){stat.resident_bytes,
                                procfs_number(procfs_read(AT_FDCWD, "/proc/meminfo", &text), "MemTotal:") * KIB};
}

static int64_t own_cpu_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

bool memory_meter_is_due(const struct memory_meter *meter, int64_t now_ns, uint64_t load_bytes)
{
    uint64_t moved = MAX_OF(load_bytes, meter->load_bytes) - MIN_OF(load_bytes, meter->load_bytes);
    int64_t rest = moved > meter->load_bytes / NOTABLE_PART ? MOVING_REST : STEADY_REST;
    return now_ns - meter->read_ns >= meter->cost_ns * rest;
}

bool memory_meter_poll(struct memory_meter *meter, const struct process *process, const struct cgroup *cgroup)
{
    uint64_t load_bytes = memory_load_read(process, cgroup).used_bytes;
    int64_t now_ns = clock_monotonic_ns(), cpu_ns = own_cpu_ns();
    struct memory_use use;
    if (memory_meter_is_due(meter, now_ns, load_bytes) && memory_use_read(process, cgroup, &use))
        *meter = (struct memory_meter){use, load_bytes, now_ns, own_cpu_ns() - cpu_ns};
    return meter->read_ns;
}
