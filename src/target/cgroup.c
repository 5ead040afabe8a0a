#include "target/cgroup.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

enum { FOLDER_FLAGS = O_PATH | O_DIRECTORY | O_CLOEXEC, MAX_DEPTH = 32 };

// A line is `ID:CONTROLLER,CONTROLLER:PATH`, and version 2's has no controller. The caller frees the path.
static char *find_path(const char *memberships, const char *controller)
{
    AUTO_FREE char *lines = xstrdup(memberships);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        for (const char *name; line && (name = strsep(&controllers, ","));)
            if (text_equal(name, controller))
                return xstrdup(line);
    }
    return NULL;
}

// Our /sys shows the group unless we are in a container ourselves. Then the process's own /sys has it at its top.
static int open_group(const struct process *process, const char *path, const char *mount)
{
    AUTO_FREE char *ours = xasprintf("/sys/fs/cgroup/%s%s", mount, path);
    int fd = strstr(path, "/..") ? -1 : open(ours, FOLDER_FLAGS);
    AUTO_FREE char *theirs = xasprintf("root/sys/fs/cgroup/%s", mount);
    return fd >= 0 ? fd : process_open(process, theirs, FOLDER_FLAGS);
}

static int open_controller(const struct process *process, const char *memberships, const char *controller)
{
    AUTO_FREE char *path = find_path(memberships, controller);
    if (path)
        return open_group(process, path, controller);
    path = find_path(memberships, "");
    return path ? open_group(process, path, "") : -1;
}

static uint64_t read_number(int folder, const char *name)
{
    SCOPED(buffer) struct buffer text = {0};
    return procfs_number(procfs_read(folder, name, &text), "");
}

// For none, version 2 says "max", and version 1 a huge number or -1.
static double read_memory_limit(int folder)
{
    uint64_t bytes = read_number(folder, "memory.max") | read_number(folder, "memory.limit_in_bytes");
    return bytes < UINT64_C(1) << 60 ? (double)bytes : 0;
}

static double read_cpu_quota(int folder)
{
    SCOPED(buffer) struct buffer text = {0};
    double quota, period;
    if (procfs_read(folder, "cpu.max", &text)) {
        char *rest;
        quota = (double)strtoll(text.data, &rest, 10);
        period = (double)strtoll(rest, NULL, 10);
    } else {
        quota = (double)(int64_t)read_number(folder, "cpu.cfs_quota_us");
        period = (double)read_number(folder, "cpu.cfs_period_us");
    }
    return quota > 0 && period > 0 ? quota / period : 0;
}

// Moves `*folder` up to the group that has the tightest limit, and returns that limit.
static double climb_to_limit(int *folder, double (*read_limit)(int folder))
{
    double tightest = 0;
    AUTO_CLOSE int at = openat(*folder, ".", FOLDER_FLAGS);
    for (int depth = 0; depth < MAX_DEPTH && faccessat(at, "cgroup.procs", F_OK, 0) == 0; depth++) {
        double limit = read_limit(at);
        AUTO_CLOSE int child = at;
        at = openat(child, "..", FOLDER_FLAGS);
        if (limit > 0 && (tightest == 0 || limit < tightest)) {
            tightest = limit;
            file_close(folder);
            *folder = file_steal(&child);
        }
    }
    return tightest;
}

void cgroup_init(struct cgroup *cgroup, const struct process *process)
{
    *cgroup = (struct cgroup){.memory = -1, .cpu = -1, .unified = -1};
    SCOPED(buffer) struct buffer text = {0};
    const char *memberships = process_read(process, "cgroup", &text);
    if (!memberships)
        return;
    cgroup->memory = open_controller(process, memberships, "memory");
    cgroup->cpu = open_controller(process, memberships, "cpu");
    cgroup->unified = open_controller(process, memberships, "unified");
    cgroup->memory_limit = (uint64_t)climb_to_limit(&cgroup->memory, read_memory_limit);
    cgroup->cpu_quota = climb_to_limit(&cgroup->cpu, read_cpu_quota);
}

void cgroup_deinit(struct cgroup *cgroup)
{
    file_close(&cgroup->memory);
    file_close(&cgroup->cpu);
    file_close(&cgroup->unified);
}

static uint64_t read_memory_use(const struct cgroup *cgroup)
{
    uint64_t bytes = read_number(cgroup->memory, "memory.current");
    return bytes ? bytes : read_number(cgroup->memory, "memory.usage_in_bytes");
}

// The first line is `some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS`.
static uint64_t read_pressure_ns(const struct cgroup *cgroup, const char *name)
{
    SCOPED(buffer) struct buffer text = {0};
    const char *lines = procfs_read(cgroup->unified, name, &text);
    return procfs_number(lines ? strstr(lines, "total=") : NULL, "total=") * NS_PER_US;
}

struct cgroup_usage cgroup_usage(const struct cgroup *cgroup)
{
    SCOPED(buffer) struct buffer text = {0};
    const char *cpu = procfs_read(cgroup->cpu, "cpu.stat", &text);
    return (struct cgroup_usage){
        .memory_bytes = read_memory_use(cgroup),
        .periods = procfs_number(cpu, "nr_periods "),
        .throttled_periods = procfs_number(cpu, "nr_throttled "),
        .throttled_ns = procfs_number(cpu, "throttled_usec ") * NS_PER_US + procfs_number(cpu, "throttled_time "),
        .cpu_pressure_ns = read_pressure_ns(cgroup, "cpu.pressure"),
        .memory_pressure_ns = read_pressure_ns(cgroup, "memory.pressure"),
        .io_pressure_ns = read_pressure_ns(cgroup, "io.pressure"),
    };
}

uint64_t cgroup_memory_headroom(const struct cgroup *cgroup)
{
    SCOPED(buffer) struct buffer text = {0};
    const char *stat = procfs_read(cgroup->memory, "memory.stat", &text);
    uint64_t idle_cache = MAX_OF(procfs_number(stat, "inactive_file "), procfs_number(stat, "total_inactive_file "));
    uint64_t available = cgroup->memory_limit + idle_cache, used = read_memory_use(cgroup);
    return available > used ? available - used : 0;
}
