// Who holds which lock, and who waits for it.
//
// The runtime knows a lock's owner, and only counts its waiters. So a waiter is told by its stack: by its innermost
// methods, and by what those and the native code below them refer to.
#include "base/text.h"
#include "inspect/walk.h"

#define LOCK_TYPE "System.Threading.Lock"

enum { SYNC_BLOCK_BATCH = 8192, SYNC_BLOCK_LIMIT = 1 << 26, SCANNED_BYTES = 16 * 1024 };

// In an object's header: it has a hash code or a sync block in place of a lock, or is being changed.
#define HEADER_NO_THIN_LOCK 0x18000000U

void clr_know_sync_blocks(struct clr *clr)
{
    struct knowledge *known = &clr->known;
    struct dac *dac = clr->dac;
    struct sos_sync_block first;
    if (known->has_sync_blocks || !dac_get_of(dac, SOS_SYNC_BLOCK, 1, &first, sizeof first) ||
        first.total > SYNC_BLOCK_LIMIT)
        return;
    known->has_sync_blocks = true;
    for (size_t done = 0, count; done < first.total && !dac_failure(dac); done += count) {
        count = MIN_OF(first.total - done, SYNC_BLOCK_BATCH);
        dac_call(dac, (struct helper_call){dac_interface(dac, DAC_SOS),
                                           SOS_SYNC_BLOCK,
                                           count,
                                           {done + 1, dac_out(dac, 0, count * sizeof first)},
                                           {1, sizeof first}});
        array_extend(&known->sync_blocks, done + count);
        dac_fetch(dac, 0, known->sync_blocks.items + done, count * sizeof first);
    }
}

struct lock_search {
    struct clr *clr;
    struct process_state *state;
    struct map by_address, by_managed_id, by_os_id; // threads
    struct map by_object, by_sync_block;            // locks' indexes + 1
    size_t *awaited;                                // by thread: a lock's index + 1
};

static void lock_search_deinit(struct lock_search *search)
{
    map_deinit(&search->by_address);
    map_deinit(&search->by_managed_id);
    map_deinit(&search->by_os_id);
    map_deinit(&search->by_object);
    map_deinit(&search->by_sync_block);
    free(search->awaited);
}

static size_t add_lock(struct lock_search *search, struct process_lock lock)
{
    struct clr_object object;
    bool is_there = clr_object_at(search->clr, lock.object, &object);
    lock.method_table = is_there ? object.type->method_table : 0;
    lock.type = is_there ? arena_strdup(&search->state->arena, object.type->name) : "[unknown type]";
    lock.field = "";
    *array_push(&search->state->locks) = lock;
    return search->state->locks.count;
}

static void add_monitors(struct lock_search *search)
{
    const struct knowledge *known = &search->clr->known;
    struct process_state *state = search->state;
    state->sync_block_counts = (__typeof__(state->sync_block_counts)){(uint32_t)known->sync_blocks.count};
    array_each (block, &known->sync_blocks) {
        state->sync_block_counts.free += block->is_free != 0;
        if (block->is_free || !block->object)
            continue;
        const struct process_thread *owner = block->held % 2 ? pointer_in(&search->by_address, block->owner) : NULL;
        size_t place =
            add_lock(search, (struct process_lock){LOCK_MONITOR, block->object, .owner = owner,
                                                   .is_held = block->held % 2, .recursion = block->recursion,
                                                   .sync_block = block->address, .owner_address = block->owner,
                                                   .index = (uint32_t)(block - known->sync_blocks.items) + 1,
                                                   .monitor_held = block->held});
        if (block->held > 1)
            *map_at(&search->by_sync_block, block->address) = place;
    }
}

// Its owner is known by the system's id. Bit 0 of the state says that it is held.
static size_t add_lock_object(struct lock_search *search, uint64_t object)
{
    struct clr *clr = search->clr;
    uint64_t *place = map_at(&search->by_object, object), id = clr_field_value(clr, object, "_owningThreadId");
    if (!*place)
        *place = add_lock(
            search, (struct process_lock){LOCK_OBJECT, object, .owner = id ? pointer_in(&search->by_os_id, id) : NULL,
                                          .is_held = clr_field_value(clr, object, "_state") & 1,
                                          .recursion = (uint32_t)clr_field_value(clr, object, "_recursionCount") + 1});
    return *place;
}

static bool add_if_held(void *context, const struct clr_object *object)
{
    struct lock_search *search = context;
    struct clr *clr = search->clr;
    uint32_t header = (uint32_t)clr_read_value(clr, object->address - 4, ELEMENT_U4);
    unsigned id_bits = clr->install.major < 8 ? 10 : 16;
    const struct process_thread *owner = header & HEADER_NO_THIN_LOCK || !header
                                             ? NULL
                                             : pointer_in(&search->by_managed_id, header & ((1U << id_bits) - 1));
    if (owner && !object->type->is_free)
        add_lock(search, (struct process_lock){LOCK_THIN, object->address, .owner = owner, .is_held = true,
                                               .recursion = (header >> id_bits & 0x3f) + 1});
    if (!object->type->component_size && text_equal(object->type->name, LOCK_TYPE) &&
        clr_field_value(clr, object->address, "_state") & 1)
        add_lock_object(search, object->address);
    return true;
}

// The frame that called for a monitor, or NULL if the thread is not entering one. A synchronized method's call shows
// only as a frame of the runtime's without a name; but on .NET Core 3.1, so do Monitor.Wait and Thread.Sleep.
static const struct stack_frame *find_monitor_caller(const struct process_thread *thread)
{
    bool is_entering = false, is_in_helper = false;
    for (size_t i = 0; i < thread->frame_count; i++) {
        const struct stack_frame *frame = &thread->frames[i];
        if (text_equal(frame->method.type, "System.Threading.Monitor") && strstr(frame->method.name, "Enter")) {
            is_entering = true;
        } else if (!*frame->method.name) {
            is_in_helper |= text_starts_with(frame->runtime_frame_name, "HelperMethodFrame");
        } else if (!text_starts_with(frame->method.name, "IL_STUB")) {
            is_entering |= is_in_helper && !text_starts_with(frame->method.type, "System.Threading.");
            return is_entering && !frame->runtime_frame ? frame : NULL;
        }
    }
    return NULL;
}

// The native code that waits has the sync block's address in its frames. They may also have a stale one, from an
// earlier wait, so the lock whose object is there too comes first.
static size_t find_awaited_monitor(struct lock_search *search, const struct process_thread *thread)
{
    const struct stack_frame *caller = find_monitor_caller(thread);
    uint64_t words[SCANNED_BYTES / 8];
    size_t count = caller ? MIN_OF(caller->stack_pointer - thread->stack_pointer, sizeof words) / 8 : 0, best = 0,
           best_score = 0;
    clr_read(search->clr, thread->stack_pointer, words, count * 8);
    for (size_t i = 0; i < count; i++) {
        size_t place = words[i] ? map_get(&search->by_sync_block, words[i]) : 0, score = 0;
        const struct process_lock *lock = place ? &search->state->locks.items[place - 1] : NULL;
        for (size_t k = 0; lock && lock->owner != thread && k < count; k++)
            score += words[k] == lock->object ? COUNT_OF(words) : words[k] == lock->sync_block;
        best = score > best_score ? place : best;
        best_score = MAX_OF(score, best_score);
    }
    return best;
}

struct lock_object_search {
    struct clr *clr;
    uint64_t stack_pointer, object;
};

static void match_lock_object(void *context, const void *item)
{
    struct lock_object_search *search = context;
    const struct sos_stack_reference *reference = item;
    struct clr_object object;
    if (!search->object && reference->stack_pointer == search->stack_pointer &&
        !(reference->flags & SOS_REFERENCE_INTERIOR) && clr_object_at(search->clr, reference->object, &object) &&
        text_equal(object.type->name, LOCK_TYPE))
        search->object = reference->object;
}

static size_t find_awaited_lock_object(struct lock_search *search, const struct process_thread *thread)
{
    struct lock_object_search match = {search->clr};
    for (size_t i = 0; i < thread->frame_count && !match.object; i++) {
        const struct stack_frame *frame = &thread->frames[i];
        if (*frame->method.name && !text_starts_with(frame->method.type, "System.Threading.") &&
            !text_starts_with(frame->method.name, "IL_STUB"))
            break;
        match.stack_pointer = frame->stack_pointer;
        if (text_equal(frame->method.type, LOCK_TYPE) && strstr(frame->method.name, "Enter"))
            clr_each_stack_reference(search->clr, thread->os_id, match_lock_object, &match);
    }
    return match.object ? add_lock_object(search, match.object) : 0;
}

// Locks are pointed to only now that their array is complete.
static void link_waiters(struct lock_search *search)
{
    struct process_state *state = search->state;
    for (size_t i = 0; i < state->threads.count; i++) {
        state->threads.items[i].waits_for = search->awaited[i] ? &state->locks.items[search->awaited[i] - 1] : NULL;
        if (search->awaited[i])
            state->locks.items[search->awaited[i] - 1].waiter_count++;
    }
    array_each (lock, &state->locks) {
        const struct process_thread **waiters =
            lock->waiter_count ? ARENA_NEW(&state->arena, const struct process_thread *, lock->waiter_count) : NULL;
        lock->waiters = waiters;
        for (size_t i = 0; waiters && i < state->threads.count; i++)
            if (state->threads.items[i].waits_for == lock)
                *waiters++ = &state->threads.items[i];
    }
}

static void name_by_statics(struct clr *clr, struct process_state *state)
{
    SCOPED(map) struct map held = {0};
    array_each (lock, &state->locks)
        if (lock->is_held || lock->waiter_count)
            *map_at(&held, lock->object) = (uintptr_t)lock;
    if (held.count)
        clr_know_statics(clr);
    array_each (slot, &clr->known.statics) {
        struct process_lock *lock = pointer_in(&held, clr_read_word(clr, slot->address));
        if (lock && !*lock->field)
            lock->field = arena_strdup(&state->arena, slot->name);
    }
}

struct error *clr_read_locks(struct clr *clr, bool with_thin, struct process_state *state)
{
    const struct clr_heap *heap;
    TRY(clr_heap(clr, &heap));
    SCOPED(lock_search)
    struct lock_search search = {clr, state, .awaited = xcalloc(state->threads.count + 1, sizeof(size_t))};
    array_each (thread, &state->threads) {
        if (thread->address && thread->os_id && !(thread->state & THREAD_DEAD))
            *map_at(&search.by_address, thread->address) = *map_at(&search.by_managed_id, thread->managed_id) =
                *map_at(&search.by_os_id, thread->os_id) = (uintptr_t)thread;
        thread->waits_for = NULL;
    }
    state->locks.count = state->deadlocks.count = 0;
    clr_know_sync_blocks(clr);
    add_monitors(&search);
    for (size_t i = 0; i < state->threads.count; i++)
        if (!(search.awaited[i] = find_awaited_monitor(&search, &state->threads.items[i])))
            search.awaited[i] = find_awaited_lock_object(&search, &state->threads.items[i]);
    if (with_thin)
        TRY(clr_walk(clr, NULL, add_if_held, &search));
    link_waiters(&search);
    name_by_statics(clr, state);
    process_state_find_deadlocks(state);
    return NULL;
}
