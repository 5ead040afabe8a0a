#include "inspect/live_space.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "target/mappings.h"
#include "target/root.h"

#define STACK_LIMIT ((uint64_t)16 * MIB)
#define UNKNOWN_STACK_SIZE ((uint64_t)64 * KIB)

struct extent {
    uint64_t start, end;
};

struct live_space {
    struct space space;
    pid_t pid;
    ARRAY(struct extent) extents; // all mappings, as they were at the start

    struct map pages; // address -> the copy's
    struct arena page_copies;
    bool has_resumed;
    ARRAY(uint64_t) late_pages; // that were read since then

    ARRAY(struct core_range) ranges; // in the reserve, by address
    uint8_t *reserve;
    size_t reserve_size, reserve_used;

    uint8_t window[SPACE_WINDOW];
};

static size_t fetch(const struct live_space *live, uint64_t address, void *out, size_t size)
{
    size_t done = 0;
    for (ssize_t part = 1; done < size && part > 0; done += part > 0 ? (size_t)part : 0) {
        struct iovec there = {(void *)(uintptr_t)(address + done), size - done}; // NOLINT(*-int-to-ptr)
        part = process_vm_readv(live->pid, &(struct iovec){(char *)out + done, size - done}, 1, &there, 1, 0);
    }
    return done;
}

// Keeps the pages from `start` on, up to `end` or to one that is kept already.
static void keep_pages(struct live_space *live, uint64_t start, uint64_t end)
{
    uint8_t copy[SPACE_WINDOW / 4];
    size_t size = SPACE_PAGE;
    while (size < sizeof copy && start + size < end && !map_get(&live->pages, start + size))
        size += SPACE_PAGE;
    size = fetch(live, start, copy, size);
    uint8_t *kept = size ? arena_copy(&live->page_copies, copy, size) : NULL;
    for (size_t at = 0; at + SPACE_PAGE <= size; at += SPACE_PAGE) {
        *map_at(&live->pages, start + at) = (uintptr_t)(kept + at);
        if (live->has_resumed)
            *array_push(&live->late_pages) = start + at;
    }
}

static const uint8_t *view(struct space *space, uint64_t address, size_t wanted, size_t *out_size)
{
    struct live_space *live = (struct live_space *)space;
    size_t index = array_first_ending_behind(&live->ranges, address), offset = address % SPACE_PAGE;
    if (index < live->ranges.count && live->ranges.items[index].start <= address) {
        const struct core_range *range = &live->ranges.items[index];
        *out_size = range->end - address;
        return range->bytes + (address - range->start);
    }
    if (wanted >= SPACE_WINDOW && (*out_size = fetch(live, address, live->window, sizeof live->window)))
        return live->window;
    *out_size = SPACE_PAGE - offset;
    if (!map_get(&live->pages, address - offset))
        keep_pages(live, address - offset, address + wanted);
    const uint8_t *page = (const uint8_t *)(uintptr_t)map_get(&live->pages, address - offset); // NOLINT(*-int-to-ptr)
    return page ? page + offset : NULL;
}

void live_space_forget(struct space *space)
{
    struct live_space *live = (struct live_space *)space;
    map_clear(&live->pages);
    arena_deinit(&live->page_copies);
    live->page_copies = (struct arena){0};
    live->ranges.count = live->reserve_used = live->late_pages.count = 0;
    live->has_resumed = false;
}

void live_space_resume(struct space *space)
{
    struct live_space *live = (struct live_space *)space;
    array_each (page, &live->late_pages)
        map_remove(&live->pages, *page);
    live->late_pages.count = 0;
    live->has_resumed = true;
}

bool live_space_reserve(struct space *space, size_t size)
{
    struct live_space *live = (struct live_space *)space;
    live->ranges.count = live->reserve_used = 0;
    if (live->reserve)
        munmap(live->reserve, live->reserve_size);
    void *memory = size ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : MAP_FAILED;
    live->reserve = memory == MAP_FAILED ? NULL : memory;
    live->reserve_size = live->reserve ? size : 0;
    if (!live->reserve)
        return false;
    madvise(live->reserve, size, MADV_HUGEPAGE);
    for (size_t at = 0; at < size; at += SPACE_PAGE)
        live->reserve[at] = 0;
    return true;
}

size_t live_space_reserved(const struct space *space)
{
    return ((const struct live_space *)space)->reserve_size;
}

void live_space_keep(struct space *space, uint64_t start, uint64_t end)
{
    struct live_space *live = (struct live_space *)space;
    start = MAX_OF(start - start % SPACE_PAGE, live->ranges.count ? live->ranges.items[live->ranges.count - 1].end : 0);
    end += -end % SPACE_PAGE;
    if (start >= end || end - start > live->reserve_size - live->reserve_used)
        return;
    uint8_t *copy = live->reserve + live->reserve_used;
    size_t size = fetch(live, start, copy, end - start);
    live->reserve_used += size;
    if (size)
        *array_push(&live->ranges) = (struct core_range){start, start + size, copy};
}

void live_space_keep_stack(struct space *space, uint64_t pointer)
{
    enum { RED_ZONE = 128 };
    struct live_space *live = (struct live_space *)space;
    size_t index = array_first_ending_behind(&live->extents, pointer);
    bool is_known = index < live->extents.count && live->extents.items[index].start <= pointer;
    uint64_t end =
        pointer + (is_known ? MIN_OF(live->extents.items[index].end - pointer, STACK_LIMIT) : UNKNOWN_STACK_SIZE);
    for (uint64_t page = (pointer - RED_ZONE) / SPACE_PAGE * SPACE_PAGE; page < end; page += SPACE_PAGE)
        if (!map_get(&live->pages, page))
            keep_pages(live, page, end);
}

static void destroy(struct space *space)
{
    struct live_space *live = (struct live_space *)space;
    live_space_reserve(space, 0);
    array_deinit(&live->extents);
    array_deinit(&live->ranges);
    array_deinit(&live->late_pages);
    map_deinit(&live->pages);
    arena_deinit(&live->page_copies);
    free(live);
}

struct error *live_space_refusal(const struct process *process)
{
    SCOPED(buffer) struct buffer text = {0};
    pid_t tracer = (pid_t)procfs_number(process_read(process, "status", &text), "TracerPid:");
    struct error *err =
        tracer ? error_create(ERROR_UNREACHABLE, "process %d is tracing it already, so ptrace is forbidden", tracer)
               : error_create(ERROR_UNREACHABLE, "ptrace is forbidden here");
    err->errnum = EPERM;
    if (tracer)
        return error_hint(err, "detach that debugger, or wait for it to finish");
    return error_hint(err,
                      "that takes root or CAP_SYS_PTRACE. A dump does not: `clrlens dump collect -p %d --type Heap -o "
                      "app.dmp`, then `clrlens report app.dmp`",
                      process->pid);
}

struct error *live_space_open(const struct process *process, struct space **out)
{
    struct live_space *live = NEW(struct live_space);
    AUTO(space) struct space *space = &live->space;
    *space = (struct space){{.pid = (uint32_t)process->pid, .command = process->command}, view, destroy};
    live->pid = process->pid;

    AUTO_FREE char *root = process_link(process, "root");
    SCOPED(mappings) struct mappings mappings;
    if (!mappings_init(&mappings, process))
        return live_space_refusal(process);
    for (struct mapping mapping; mappings_next(&mappings, &mapping);) {
        *array_push(&live->extents) = (struct extent){mapping.start, mapping.end};
        if (*mapping.path == '/')
            *array_push(&space->core.mappings) =
                (struct core_mapping){mapping.start, mapping.end, mapping.file_offset,
                                      arena_strdup(&space->core.arena, root_inner_path(root, mapping.path))};
    }
    if (!live->extents.count)
        return error_create(ERROR_UNREACHABLE, "it has ended");
    char byte;
    if (!fetch(live, live->extents.items[0].start, &byte, 1) && errno != EFAULT)
        return live_space_refusal(process);
    *out = STEAL(space);
    return NULL;
}
