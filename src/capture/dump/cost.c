#include "capture/dump/cost.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "base/units.h"
#include "target/mappings.h"

#define LIGHT_BYTES (8 * MIB)
#define LIGHT_BYTES_PER_THREAD (64 * KIB)
#define WRITER_BYTES (16 * MIB) // createdump runs beside the process, under the same limit
#define DISK_RESERVE_BYTES (8 * MIB)

// The writer's lists, the page tables for what it reads, and the written pages that have yet to reach the disk.
enum { DUMP_BYTES_PER_WRITER_BYTE = 64 };

// A Full dump has every mapping that can be read, touched or not, and a Heap dump every one that can be written.
struct dump_cost dump_cost_estimate(const struct process *process)
{
    SCOPED(cgroup) struct cgroup cgroup;
    cgroup_init(&cgroup, process);
    struct dump_cost cost = {.memory = room_measure(&cgroup)};
    SCOPED(mappings) struct mappings mappings;
    if (!mappings_init(&mappings, process))
        return cost;
    SCOPED(buffer) struct buffer text = {0};
    uint64_t light =
        LIGHT_BYTES + LIGHT_BYTES_PER_THREAD * procfs_number(process_read(process, "status", &text), "Threads:");
    uint64_t readable = 0, writable = 0;
    for (struct mapping mapping; mappings_next(&mappings, &mapping);) {
        readable += mapping.readable ? mapping.end - mapping.start : 0;
        writable += mapping.writable ? mapping.end - mapping.start : 0;
    }
    cost.bytes[DUMP_MINI] = cost.bytes[DUMP_TRIAGE] = light;
    cost.bytes[DUMP_HEAP] = MIN_OF(writable + light, readable);
    cost.bytes[DUMP_FULL] = readable;
    return cost;
}

struct dump_disk dump_disk_measure(int fd, const char *name)
{
    struct statfs status;
    struct stat file;
    if (fstatfs(fd, &status) != 0 || fstat(fd, &file) != 0 || !status.f_blocks) // a file system that does not say
        return (struct dump_disk){name, UINT64_MAX};
    return (struct dump_disk){name, (uint64_t)status.f_bavail * (uint64_t)status.f_bsize, status.f_type == TMPFS_MAGIC,
                              file.st_dev};
}

static struct error *check_disk(uint64_t bytes, unsigned copies, const struct dump_disk *disk)
{
    if (!disk || copies * bytes + DISK_RESERVE_BYTES <= disk->free_bytes)
        return NULL;
    return error_create(ERROR_UNREACHABLE, "the dump could fill the disk: it would take about %s%s, and %s has %s free",
                        format_size((int64_t)bytes).text, copies > 1 ? " twice while it is copied" : "", disk->name,
                        format_size((int64_t)disk->free_bytes).text);
}

static struct error *check_memory(uint64_t bytes, const struct room *room, const struct dump_disk *disk)
{
    uint64_t needed = WRITER_BYTES + (disk->is_memory ? bytes : bytes / DUMP_BYTES_PER_WRITER_BYTE);
    if (!room->limit || needed + room_margin(room->limit, MARGIN_TO_GO_ON) <= room->free)
        return NULL;
    AUTO_FREE char *why = disk->is_memory ? xasprintf(", because %s is a tmpfs", disk->name) : xstrdup("");
    return error_create(ERROR_UNREACHABLE,
                        "the dump could get the process killed: it would take about %s of memory%s, and only %s is "
                        "free of %s %s",
                        format_size((int64_t)needed).text, why, format_size((int64_t)room->free).text,
                        room->is_cgroups ? "its memory limit of" : "the machine's",
                        format_size((int64_t)room->limit).text);
}

static struct error *check(const struct dump_cost *cost, enum dump_type type, const struct dump_disk *first,
                           const struct dump_disk *second)
{
    TRY(check_disk(cost->bytes[type], 1, first));
    TRY(check_disk(cost->bytes[type], second && second->device == first->device ? 2 : 1, second));
    return check_memory(cost->bytes[type], &cost->memory, first);
}

struct error *dump_cost_check(const struct dump_cost *cost, enum dump_type type, const struct dump_disk *first,
                              const struct dump_disk *second)
{
    static const struct {
        enum dump_type type;
        const char *name, *keeps;
    } lighter[] = {{DUMP_HEAP, "Heap", "has every object"},
                   {DUMP_MINI, "Mini", "has stacks and exceptions but no heap"}};
    struct error *err = cost->bytes[type] ? check(cost, type, first, second) : NULL;
    if (!err)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(lighter); i++) {
        AUTO(error) struct error *too = check(cost, lighter[i].type, first, second);
        if (!too)
            return error_hint(err,
                              "take --type %s, of about %s, which %s; write elsewhere with --output or --temp-dir; or "
                              "accept the risk with --force",
                              lighter[i].name, format_size((int64_t)cost->bytes[lighter[i].type]).text,
                              lighter[i].keeps);
    }
    return error_hint(err, "look without a dump: clrlens report -p PID threads, locks or heap; write elsewhere with "
                           "--output or --temp-dir; or accept the risk with --force");
}
