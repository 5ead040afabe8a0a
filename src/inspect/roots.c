#include "inspect/frames.h"
#include "inspect/internal.h"

enum { BATCH = 4096, ENUMERATION_LIMIT = 1 << 28 };

// Calls back for each item of an enumerator, and releases that.
static void enumerate(struct dac *dac, uint64_t enumerator, size_t item_size,
                      void (*visit)(void *context, const void *item), void *context)
{
    AUTO_FREE char *items = xmalloc(BATCH * item_size);
    for (uint32_t count = 1, total = 0; enumerator && count && total < ENUMERATION_LIMIT; total += count) {
        DAC_CALL(dac, enumerator, ENUM_NEXT, BATCH, dac_out(dac, 0, 0),
                 dac_out(dac, 1, 8)); // S_FALSE may come with items
        count = dac_failure(dac) ? 0 : (uint32_t)dac_fetch_word(dac, 1);
        count = MIN_OF(count, BATCH);
        dac_fetch(dac, 0, items, count * item_size);
        for (size_t i = 0; i < count; i++)
            visit(context, items + i * item_size);
    }
    dac_release(dac, enumerator);
}

static void add_handle(void *context, const void *item)
{
    struct clr *clr = context;
    const struct sos_handle *data = item;
    enum handle_kind kind = data->kind;
    *array_push(&clr->known.handles) = (struct clr_handle){
        data->address,
        clr_read_word(clr, data->address),
        kind == HANDLE_DEPENDENT ? data->secondary : 0,
        kind,
        data->reference_count,
        .is_strong = kind == HANDLE_STRONG || kind == HANDLE_PINNED || kind == HANDLE_ASYNC_PINNED ||
                     kind == HANDLE_SIZED_REF || (kind == HANDLE_REF_COUNTED && data->is_strong)};
}

struct error *clr_handles(struct clr *clr, const struct clr_handle **out, size_t *out_count)
{
    const struct clr_heap *heap;
    uint64_t enumerator;
    TRY(clr_heap(clr, &heap));
    if (!clr->known.has_handles && dac_get(clr->dac, SOS_HANDLES, &enumerator, sizeof enumerator))
        enumerate(clr->dac, enumerator, sizeof(struct sos_handle), add_handle, clr);
    clr->known.has_handles = true;
    if (heap->is_server && (clr->install.major == 9 || clr->install.major == 10))
        clr_notice(clr, "missing-handles",
                   "with server GC, this runtime's library misses handles while fewer heaps are in use than there are "
                   "processors. What only a GCHandle holds may look dead; statics and stacks are not affected. "
                   "`clrlens gcdump collect` sees every root");
    *out = clr->known.handles.items;
    *out_count = clr->known.handles.count;
    return clr_failure(clr);
}

void clr_each_stack_reference(struct clr *clr, uint32_t os_id, void (*visit)(void *context, const void *reference),
                              void *context)
{
    uint64_t enumerator;
    if (os_id && dac_get_of(clr->dac, SOS_STACK_REFERENCES, os_id, &enumerator, sizeof enumerator))
        enumerate(clr->dac, enumerator, sizeof(struct sos_stack_reference), visit, context);
}

// Only if it leads to an object: a stack may also refer to itself, or to native memory.
static void add_root(struct clr *clr, struct clr_root root)
{
    struct clr_object object;
    if (root.is_interior ? !clr_object_around(clr, root.object, &object)
                         : !clr_segment_of(&clr->known.heap, root.object) || !clr_object_at(clr, root.object, &object))
        return;
    root.object = object.address;
    root.field = root.field ? root.field : "";
    root.register_name = root.register_name ? root.register_name : "";
    *array_push(&clr->known.roots) = root;
}

struct thread_roots {
    struct clr *clr;
    uint32_t os_id;
};

static void add_local(void *context, const void *item)
{
    const struct thread_roots *thread = context;
    const struct sos_stack_reference *data = item;
    bool has_register = data->has_register && (uint32_t)data->register_number < SOS_CONTEXT_RIP;
    add_root(thread->clr,
             (struct clr_root){data->flags & SOS_REFERENCE_PINNED ? ROOT_PINNING_LOCAL : ROOT_LOCAL, data->object,
                               data->slot, .is_interior = data->flags & SOS_REFERENCE_INTERIOR, .thread = thread->os_id,
                               .stack_pointer = data->stack_pointer,
                               .instruction_pointer = data->is_of_frame ? 0 : data->source,
                               .runtime_frame = data->is_of_frame ? data->source : 0,
                               .register_name = has_register ? frame_register_names[data->register_number] : NULL,
                               .register_offset = data->offset});
}

// Takes every word on the stack for a reference if it points into an object.
static void guess_locals(struct clr *clr, const struct runtime_thread *thread)
{
    struct dac *dac = clr->dac;
    clr_notice(
        clr, "guessed-roots",
        "the runtime's library crashed on the variables of thread %u, so whatever that stack points to counts as "
        "alive, though some of it may be dead",
        thread->data.os_id);
    if (!DAC_CALL(dac, dac_interface(dac, DAC_SOS), SOS_STACK_LIMITS, thread->address, dac_out(dac, 0, 8),
                  dac_out(dac, 1, 8), 0))
        return;
    uint64_t end = MAX_OF(dac_fetch_word(dac, 0), dac_fetch_word(dac, 1)), object;
    array_each (state, &clr->space->core.threads)
        for (uint64_t slot = state->registers[CORE_RSP];
             state->id == thread->data.os_id && slot < end && clr_read(clr, slot, &object, sizeof object); slot += 8)
            add_root(clr, (struct clr_root){ROOT_LOCAL, object, slot, .is_interior = true, .thread = state->id});
}

// .NET 10's library crashes on a thread that is dying of an exception.
static void add_locals(struct clr *clr, const struct runtime_thread *thread)
{
    if (dac_failure(clr->dac))
        return;
    clr_each_stack_reference(clr, thread->data.os_id, add_local, &(struct thread_roots){clr, thread->data.os_id});
    if (clr_get_over_crash(clr))
        guess_locals(clr, thread);
}

// The arrays that statics lie in are roots too, also where no handle says so.
static void add_statics(struct clr *clr)
{
    SCOPED(map) struct map held = {0};
    array_each (handle, &clr->known.handles)
        *map_at(&held, handle->object) |= handle->is_strong;
    if (dac_interface(clr->dac, DAC_SOS14) && !clr->known.has_counted)
        clr_count_objects(clr); // to meet the generic types
    clr_know_statics(clr);
    array_each (slot, &clr->known.statics) {
        struct clr_object array;
        if (!clr_object_around(clr, slot->address, &array))
            continue;
        if (!(*map_at(&held, array.address))++)
            add_root(clr, (struct clr_root){ROOT_OTHER, array.address, slot->address, .thread = slot->thread});
        add_root(clr,
                 (struct clr_root){slot->thread ? ROOT_THREAD_STATIC : ROOT_STATIC, clr_read_word(clr, slot->address),
                                   slot->address, .field = slot->name, .thread = slot->thread});
    }
}

static enum heap_root_kind root_kind_of(enum handle_kind kind)
{
    return kind == HANDLE_PINNED || kind == HANDLE_ASYNC_PINNED ? ROOT_PINNING_HANDLE
           : kind == HANDLE_REF_COUNTED                         ? ROOT_COM
                                                                : ROOT_STRONG_HANDLE;
}

static void find_roots(struct clr *clr)
{
    struct knowledge *known = &clr->known;
    array_each (handle, &known->handles)
        if (handle->is_strong)
            add_root(clr,
                     (struct clr_root){root_kind_of(handle->kind), handle->object, handle->address, .handle = handle});
    array_each (heap, &known->heap.heaps)
        for (uint64_t slot = heap->ready_start, object;
             slot < heap->ready_end && clr_read(clr, slot, &object, sizeof object); slot += 8)
            add_root(clr, (struct clr_root){ROOT_FINALIZER, object, slot});
    array_each (thread, &known->threads)
        add_locals(clr, thread);
    add_statics(clr);
    known->has_roots = true;
}

struct error *clr_roots(struct clr *clr, const struct clr_root **out, size_t *out_count)
{
    const struct clr_handle *handles;
    TRY(clr_need_objects(clr));
    TRY(clr_handles(clr, &handles, out_count));
    if (!clr->known.has_roots)
        find_roots(clr);
    *out = clr->known.roots.items;
    *out_count = clr->known.roots.count;
    return clr_failure(clr);
}
