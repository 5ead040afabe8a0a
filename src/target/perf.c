#include "target/perf.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/units.h"
#include "target/perf_access.h"
#include "target/perf_ring.h"
#include "target/threads.h"

enum {
    ALL_RINGS_BYTES = 4 * MIB, // they count as our resident memory
    SMALLEST_RING_BYTES = 32 * KIB,
    USUAL_SAMPLE_BYTES = 512,
    MAX_LISTINGS = 4,
    USUAL_DEPTH_LIMIT = 127,
};

struct cpu {
    struct perf_ring ring;
    ARRAY(int) events; // one for each thread
    int64_t next_ns;   // the time of its oldest record, or INT64_MAX
};

struct perf {
    const struct process *process;
    struct perf_event_attr attributes;
    ARRAY(struct cpu) cpus;
    size_t affordable_events; // that may yet be opened
    uint64_t depth_limit;
    int64_t clock_offset_ns; // of our time namespace, which perf's clock ignores
    struct map timers;       // CPU and thread -> the event whose samples count
    struct perf_status status;
};

static struct perf_event_attr describe_timer(int64_t period_ns)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK, // virtual machines seldom have hardware counters
        .sample_period = (uint64_t)period_ns,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CALLCHAIN,
        .disabled = true,
        .inherit = true,
        .inherit_thread = true,
        .mmap = true,
        .sample_id_all = true,
        .exclude_hv = true,
        .exclude_callchain_kernel = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

static void read_settings(struct perf *perf)
{
    SCOPED(buffer) struct buffer text = {0};
    uint64_t depth_limit = procfs_number(procfs_read(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack", &text), "");
    perf->depth_limit = depth_limit ? depth_limit : USUAL_DEPTH_LIMIT;
    char *rest;
    int64_t seconds =
        strtoll(procfs_field(procfs_read(AT_FDCWD, "/proc/self/timens_offsets", &text), "monotonic"), &rest, 10);
    perf->clock_offset_ns = seconds * NS_PER_SECOND + strtoll(rest, NULL, 10);
}

static size_t choose_ring_size(const struct perf *perf)
{
    size_t wanted = NS_PER_SECOND / perf->attributes.sample_period * USUAL_SAMPLE_BYTES, size = SMALLEST_RING_BYTES;
    while (size < wanted && 2 * size * perf->cpus.count <= ALL_RINGS_BYTES)
        size *= 2;
    return size;
}

// False with errno set.
static bool map_rings(struct perf *perf, size_t size)
{
    array_each (cpu, &perf->cpus)
        perf_ring_deinit(&cpu->ring);
    array_each (cpu, &perf->cpus)
        if (cpu->events.count && !perf_ring_init(&cpu->ring, cpu->events.items[0], size))
            return false;
    return true;
}

// All events of a CPU write to one ring, which is as large as locked memory allows.
static struct error *connect_rings(struct perf *perf)
{
    for (size_t size = choose_ring_size(perf); !map_rings(perf, size); size /= 2)
        if (size <= (size_t)sysconf(_SC_PAGESIZE))
            return error_hint(error_errno(ERROR_UNREACHABLE, errno, "cannot lock memory for the samples"),
                              "raise the limit with `ulimit -l`");
    array_each (cpu, &perf->cpus)
        for (size_t i = 1; i < cpu->events.count; i++)
            if (ioctl(cpu->events.items[i], PERF_EVENT_IOC_SET_OUTPUT, cpu->events.items[0]) < 0)
                return error_errno(ERROR_UNREACHABLE, errno, "perf events cannot share a buffer");
    return NULL;
}

static struct error *watch_thread(struct perf *perf, pid_t thread)
{
    bool affordable = perf->cpus.count <= perf->affordable_events;
    for (size_t i = 0; affordable && i < perf->cpus.count; i++) {
        int event = perf_access_open(&perf->attributes, thread, (int)i);
        if (event >= 0) {
            *array_push(&perf->cpus.items[i].events) = event;
            perf->affordable_events--;
        } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) {
            affordable = false;
        } else if (errno != ESRCH && errno != ENODEV) { // a thread that has ended, a CPU that is offline
            return error_errno(ERROR_UNREACHABLE, errno, "cannot open a perf event for thread %d", thread);
        }
    }
    perf->status.threads_left_out += !affordable;
    return NULL;
}

// A thread that is born meanwhile may or may not inherit a timer, so the list is read until it has no news.
static struct error *watch_threads(struct perf *perf, DIR *folder)
{
    SCOPED(map) struct map known = {0};
    for (size_t listings = 0, before = SIZE_MAX; known.count != before && listings < MAX_LISTINGS; listings++) {
        before = known.count;
        rewinddir(folder);
        for (const struct dirent *entry; (entry = readdir(folder));) {
            pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
            if (thread > 0 && !(*map_at(&known, (uint64_t)thread))++)
                TRY(watch_thread(perf, thread));
        }
    }
    return NULL;
}

struct error *perf_create(const struct process *process, int64_t period_ns, struct perf **out)
{
    AUTO(perf) struct perf *perf = NEW(struct perf);
    *perf = (struct perf){process, describe_timer(period_ns)};
    TRY(perf_access_negotiate(process, &perf->attributes));
    perf->status.sees_kernel = !perf->attributes.exclude_kernel;
    perf->affordable_events = threads_descriptor_budget() / 2; // the rest is for the accounts
    read_settings(perf);
    array_extend(&perf->cpus, MAX_OF(sysconf(_SC_NPROCESSORS_CONF), 1));

    AUTO_FREE char *path = xasprintf("/proc/%d/task", process->pid);
    DIR *folder = opendir(path);
    if (!folder)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot list %s", path);
    struct error *err = watch_threads(perf, folder);
    closedir(folder);
    TRY(err);
    TRY(connect_rings(perf));
    *out = STEAL(perf);
    return NULL;
}

void perf_destroy(struct perf *perf)
{
    if (!perf)
        return;
    array_each (cpu, &perf->cpus) {
        perf_ring_deinit(&cpu->ring);
        array_each (event, &cpu->events)
            file_close(event);
        array_deinit(&cpu->events);
    }
    array_deinit(&perf->cpus);
    map_deinit(&perf->timers);
    free(perf);
}

void perf_enable(struct perf *perf, bool enabled)
{
    array_each (cpu, &perf->cpus)
        array_each (event, &cpu->events)
            ioctl(*event, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

// A sample begins with this, and every other record ends with it.
struct stamp {
    pid_t pid, thread;
    int64_t time_ns;
    uint64_t event;
};

static struct stamp read_stamp(const struct perf *perf, const struct perf_event_header *header, struct cursor body)
{
    struct stamp stamp = {0};
    if (cursor_left(&body) >= sizeof stamp)
        memcpy(&stamp, header->type == PERF_RECORD_SAMPLE ? body.at : body.end - sizeof stamp, sizeof stamp);
    stamp.time_ns += perf->clock_offset_ns;
    return stamp;
}

// A thread that both inherited a timer and got its own would count twice.
static bool is_duplicate(struct perf *perf, const struct cpu *cpu, struct stamp stamp)
{
    uint64_t *event = map_at(&perf->timers, map_pair((uint32_t)(cpu - perf->cpus.items), (uint32_t)stamp.thread));
    if (!*event)
        *event = stamp.event;
    return *event != stamp.event;
}

static struct perf_sample parse_sample(const struct perf *perf, uint16_t misc, struct stamp stamp, struct cursor body)
{
    cursor_skip(&body, sizeof stamp + sizeof(uint64_t)); // and the number of frames, which fill the rest
    const uint64_t *frames = (const void *)body.at;
    uint32_t depth = (uint32_t)(cursor_left(&body) / sizeof *frames);
    for (; depth && *frames >= PERF_CONTEXT_MAX; depth--)
        frames++;
    return (struct perf_sample){stamp.thread,
                                stamp.time_ns,
                                frames,
                                depth,
                                .in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
                                .cut = depth >= perf->depth_limit};
}

static struct mapping parse_mapping(struct cursor body)
{
    struct mapping mapping = {.executable = true};
    cursor_skip(&body, 2 * sizeof(uint32_t)); // the process and the thread
    mapping.start = cursor_u64(&body);
    mapping.end = mapping.start + cursor_u64(&body);
    mapping.file_offset = cursor_u64(&body);
    bool has_file = memchr(body.at, 0, cursor_left(&body)) && strcmp((const char *)body.at, "//anon") != 0;
    mapping.path = has_file ? (const char *)body.at : "";
    return mapping;
}

static void deliver_next(struct perf *perf, struct cpu *cpu, const struct perf_listener *listener)
{
    struct perf_event_header header;
    struct cursor body;
    if (!perf_ring_peek(&cpu->ring, &header, &body))
        return;
    struct stamp stamp = read_stamp(perf, &header, body);
    bool is_ours = stamp.pid == perf->process->pid; // an old kernel follows child processes too
    if (header.type == PERF_RECORD_SAMPLE && is_ours && !is_duplicate(perf, cpu, stamp)) {
        struct perf_sample sample = parse_sample(perf, header.misc, stamp, body);
        listener->sample(listener->context, &sample);
    } else if (header.type == PERF_RECORD_MMAP && is_ours) {
        struct mapping mapping = parse_mapping(body);
        listener->mapped(listener->context, &mapping);
    } else if (header.type == PERF_RECORD_LOST) {
        cursor_skip(&body, sizeof stamp.event);
        perf->status.lost += cursor_u64(&body);
    }
    perf_ring_consume(&cpu->ring, &header);
}

static void look_ahead(const struct perf *perf, struct cpu *cpu)
{
    struct perf_event_header header;
    struct cursor body;
    cpu->next_ns = perf_ring_peek(&cpu->ring, &header, &body) ? read_stamp(perf, &header, body).time_ns : INT64_MAX;
}

static struct cpu *find_oldest(const struct perf *perf)
{
    struct cpu *oldest = perf->cpus.items;
    array_each (cpu, &perf->cpus)
        oldest = cpu->next_ns < oldest->next_ns ? cpu : oldest;
    return oldest;
}

void perf_drain(struct perf *perf, int64_t until_ns, const struct perf_listener *listener)
{
    map_clear(&perf->timers); // the ids of threads are reused
    array_each (cpu, &perf->cpus) {
        perf->status.was_full |= perf_ring_is_nearly_full(&cpu->ring);
        look_ahead(perf, cpu);
    }
    for (struct cpu *cpu; (cpu = find_oldest(perf)) && cpu->next_ns <= until_ns; look_ahead(perf, cpu))
        deliver_next(perf, cpu, listener);
}

struct perf_status perf_status(const struct perf *perf)
{
    return perf->status;
}
