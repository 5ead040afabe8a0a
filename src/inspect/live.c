// Takes what is needed from a live process in one short pause. Only memory is copied then: stacks are walked and names
// looked up afterwards, in that copy and in what does not change.
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "inspect/internal.h"
#include "inspect/live_space.h"
#include "inspect/pause.h"
#include "target/cgroup.h"
#include "target/dotnet.h"

enum { ATTEMPTS = 12, WALKS = 2 };
#define HELPER_PATIENCE_NS (5 * NS_PER_SECOND)
#define BETWEEN_ATTEMPTS_NS (40 * NS_PER_MS)

struct attempt {
    struct clr *clr;
    struct pause pause;
    bool is_last;

    bool is_unfit;       // the heap was not in a state to be read
    size_t needed_bytes; // for its copy, if the reserve is too small
};

static void keep_object(struct clr *clr, uint64_t address)
{
    uint8_t start[64];
    if (clr_segment_of(&clr->known.heap, address))
        clr_read(clr, address - 8, start, sizeof start);
}

// Which objects are locks comes out only after the pause, so all that the top of a stack may refer to is kept.
static void keep_possible_locks(struct clr *clr)
{
    array_each (block, &clr->known.sync_blocks)
        if (block->held)
            keep_object(clr, block->object);
    array_each (thread, &clr->space->core.threads) {
        uint64_t top[512];
        clr_read(clr, thread->registers[CORE_RSP], top, sizeof top);
        for (size_t i = 0; i < COUNT_OF(top); i++)
            keep_object(clr, top[i]);
        for (size_t i = 0; i <= CORE_RBX; i++)
            keep_object(clr, thread->registers[i]);
    }
}

// Returns how much room the copy needs if it has too little, and otherwise 0.
static size_t copy_heap(struct clr *clr)
{
    size_t size = 0;
    array_each (segment, &clr->known.heap.segments)
        size += segment->end - segment->start + (size_t)2 * SPACE_PAGE;
    if (size > live_space_reserved(clr->space))
        return size;
    array_each (segment, &clr->known.heap.segments)
        live_space_keep(clr->space, segment->start - 8, segment->end);

    // These only keep the memory that roots are in: the handle table, and the finalizer's queue.
    const struct clr_handle *handles;
    error_destroy(clr_handles(clr, &handles, &size));
    array_each (heap, &clr->known.heap.heaps)
        for (uint64_t slot = heap->ready_start; slot < heap->ready_end; slot += 8)
            clr_read_word(clr, slot);
    return 0;
}

static struct error *take(void *context)
{
    struct attempt *attempt = context;
    struct clr *clr = attempt->clr;
    const struct clr_heap *heap;
    clr->space->core.threads.count = 0;
    array_each (thread, &attempt->pause.threads)
        *array_push(&clr->space->core.threads) = thread->inside;
    dac_set_deadline(clr->dac, clock_monotonic_ns() + HELPER_PATIENCE_NS);
    AUTO(error) struct error *no_heap = clr_heap(clr, &heap);
    attempt->is_unfit = no_heap || clr->known.is_collecting;
    if (attempt->is_unfit && !attempt->is_last)
        return clr_failure(clr);
    if (clr->kept == KEEP_CENSUS) {
        clr_count_objects(clr);
        attempt->is_unfit |= clr->known.skipped_bytes > 0;
        return clr_failure(clr);
    }
    if (clr->kept == KEEP_HEAP && (attempt->needed_bytes = copy_heap(clr)))
        return clr_failure(clr);
    dac_set_deadline(clr->dac, clock_monotonic_ns() + HELPER_PATIENCE_NS);
    array_each (thread, &clr->space->core.threads)
        live_space_keep_stack(clr->space, thread->registers[CORE_RSP]);
    clr_know_threads(clr);
    clr_know_sync_blocks(clr);
    if (clr->kept == KEEP_THREADS)
        keep_possible_locks(clr);
    return clr_failure(clr);
}

static uint64_t free_memory(void)
{
    SCOPED(buffer) struct buffer text = {0};
    SCOPED(process) struct process self = {0};
    uint64_t bytes = procfs_number(procfs_read(AT_FDCWD, "/proc/meminfo", &text), "MemAvailable:") * KIB;
    if (!process_init(&self, getpid()))
        return bytes;
    SCOPED(cgroup) struct cgroup cgroup;
    cgroup_init(&cgroup, &self);
    return cgroup.memory_limit ? MIN_OF(bytes, cgroup_memory_headroom(&cgroup)) : bytes;
}

// The graph and the trees over it take up to twice as much as the heap, if its objects are small.
static struct error *reserve(struct clr *clr, size_t size, bool force)
{
    live_space_reserve(clr->space, 0);
    uint64_t available = free_memory(), needed = 3 * (uint64_t)size;
    if (force || needed <= available) {
        if (!live_space_reserve(clr->space, size + size / 8 + 8 * MIB))
            memory_exhausted();
        return NULL;
    }
    return error_hint(
        error_create(
            ERROR_UNREACHABLE, "a copy of its heap of %s and the analysis may take %s, and %s of memory are free",
            format_size((int64_t)size).text, format_size((int64_t)needed).text, format_size((int64_t)available).text),
        "the heap view without --retained needs no copy; or take a dump to another machine; or add --force");
}

static void note_thread_names(struct clr *clr, const struct pause *pause)
{
    SCOPED(buffer) struct buffer text = {0};
    array_each (thread, &pause->threads) {
        AUTO_FREE char *file = xasprintf("task/%d/comm", thread->id);
        if (process_read(&clr->process, file, &text))
            *map_at(&clr->thread_names, thread->inside.id) =
                (uintptr_t)arena_copy(&clr->arena, text.data, strcspn(buffer_text(&text), "\n"));
    }
    if (pause->late_count)
        clr_notice(clr, "threads-not-stopped",
                   "%zu of its threads are stuck in the kernel and did not stop, so they have no stacks here",
                   pause->late_count);
}

static struct error *try_pause(struct attempt *attempt)
{
    struct clr *clr = attempt->clr;
    clr_forget(clr);
    clr->notices.count = clr->install.is_unverified; // that one stays
    live_space_forget(clr->space);
    dac_flush(clr->dac);
    clr->is_paused = true;
    struct error *err = pause_run(&clr->process, &attempt->pause, take, attempt);
    clr->is_paused = false;
    live_space_resume(clr->space);
    dac_set_deadline(clr->dac, 0);
    clr->facts.pause_ns += attempt->pause.duration_ns;
    return err;
}

// A pause that lands in a collection is given up at once. A runtime that hangs in one is read as it is.
static struct error *pause_until_fit(struct clr *clr, bool force)
{
    for (int count = 1, walks = 0;; count++) {
        struct attempt attempt = {clr, .is_last = count >= ATTEMPTS || walks >= WALKS};
        struct error *err = try_pause(&attempt);
        bool is_done = !err && !attempt.needed_bytes && (!attempt.is_unfit || attempt.is_last);
        if (is_done)
            note_thread_names(clr, &attempt.pause);
        pause_deinit(&attempt.pause);
        if (is_done && clr->known.is_collecting)
            clr_notice(clr, WARNING_DURING_GC,
                       "it was in a garbage collection each time that it was paused: what is said of its objects may "
                       "be wrong");
        if (err || is_done)
            return err;
        walks += clr->known.has_counted;
        if (attempt.needed_bytes)
            TRY(reserve(clr, attempt.needed_bytes, force));
        else
            nanosleep(&(struct timespec){.tv_nsec = BETWEEN_ATTEMPTS_NS}, NULL);
    }
}

static struct error *attach(struct clr *clr, const struct clr_options *options)
{
    TRY(live_space_open(&clr->process, &clr->space));
    if (!dotnet_detect(&clr->process))
        return error_hint(error_create(ERROR_UNREACHABLE, "it is not a .NET process"), "`clrlens ps` lists those");
    if (dotnet_is_aot(&clr->process))
        return error_hint(
            error_create(ERROR_UNSUPPORTED, "it was compiled with Native AOT, whose runtime has no library to read its "
                                            "memory with"),
            "`clrlens stack report` shows its threads, and `clrlens gcdump collect` its heap, if it was published "
            "with EventSourceSupport");
    AUTO_FREE char *root_name = xasprintf("/proc/%d/root", clr->process.pid);
    clr->root = process_open(&clr->process, "root", O_PATH | O_DIRECTORY);
    TRY(clr_start(clr, root_name, options->dac));
    return pause_until_fit(clr, options->force);
}

struct error *clr_open_process(int pid, enum clr_keep keep, const struct clr_options *options, struct clr **out)
{
    AUTO(clr) struct clr *clr = clr_create();
    clr->kept = keep;
    clr->facts.is_live = true;
    if (!process_init(&clr->process, pid))
        return error_hint(error_create(ERROR_UNREACHABLE, "there is no process %d", pid),
                          "`clrlens ps` lists the .NET processes");
    struct error *err = attach(clr, options);
    if (clr->facts.pause_ns)
        messenger_say(&options->messenger, MESSAGE_NOTE, "process %d was paused for %s", pid,
                      format_duration(clr->facts.pause_ns).text);
    TRY(error_wrap(err, "cannot look inside process %d (%s)", pid, clr->process.name));
    *out = STEAL(clr);
    return NULL;
}
