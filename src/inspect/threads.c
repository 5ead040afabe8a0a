// The runtime's threads, their names and their stacks.
#include "base/text.h"
#include "inspect/internal.h"
#include "inspect/names.h"
#include "inspect/state.h"

enum { THREAD_LIMIT = 1 << 20, FRAME_LIMIT = 1 << 20, NAME_LIMIT = 256 };

void clr_know_threads(struct clr *clr)
{
    struct knowledge *known = &clr->known;
    if (known->has_threads)
        return;
    known->has_threads = true;
    SCOPED(map) struct map seen = {.value_of_zero = 1};
    dac_get(clr->dac, SOS_THREAD_STORE, &known->thread_store, sizeof known->thread_store);
    struct runtime_thread thread = {known->thread_store.first};
    for (; !(*map_at(&seen, thread.address))++ && known->threads.count < THREAD_LIMIT &&
           dac_get_of(clr->dac, SOS_THREAD_DATA, thread.address, &thread.data, sizeof thread.data);
         thread.address = thread.data.next)
        *array_push(&known->threads) = thread;
}

static struct sos_method read_method_data(struct clr *clr, uint64_t method_desc)
{
    struct dac *dac = clr->dac;
    struct sos_method data = {0};
    if (method_desc && DAC_CALL(dac, dac_interface(dac, DAC_SOS), SOS_METHOD_DATA, method_desc, 0,
                                dac_out(dac, 0, sizeof data), 0, 0, dac_out(dac, 1, 8)))
        dac_fetch(dac, 0, &data, sizeof data);
    return data;
}

// The library may crash if it is asked for more than the name of a method that was made at run time, such as a compiled
// expression or the handler of a minimal API.
static bool is_dynamic(const char *raw_name)
{
    return text_starts_with(raw_name, "DynamicClass.");
}

// Many frames are of the same few methods.
static const struct stack_frame *names_of(struct clr *clr, uint64_t method_desc)
{
    struct dac *dac = clr->dac;
    struct stack_frame *names = pointer_in(&clr->known.methods, method_desc);
    if (names)
        return names;
    SCOPED(buffer) struct buffer raw = {0};
    bool has_name = method_desc && dac_put_name(dac, SOS_METHOD_NAME, method_desc, &raw);
    const struct runtime_module *module =
        is_dynamic(buffer_text(&raw)) ? NULL : clr_module_at(clr, read_method_data(clr, method_desc).module);
    const char *path = module ? module->path : "";
    if (method_desc && (!has_name || text_ends_with(buffer_text(&raw), "!Unknown"))) {
        raw.size = 0;
        buffer_printf(&raw, "%s!Unknown", text_basename(path));
        clr_note_missing_name(clr);
    }
    names = ARENA_NEW(&clr->known.arena, struct stack_frame, 1);
    names->raw_name = arena_strdup(&clr->known.arena, buffer_text(&raw));
    names->method = name_split_method(names->raw_name, path, &clr->known.arena);
    if (text_ends_with(names->raw_name, "!Unknown"))
        names->method = (struct method){METHOD_MANAGED, names->method.module, "", names->raw_name, ""};
    *map_at(&clr->known.methods, method_desc) = (uintptr_t)names;
    return names;
}

struct sos_method clr_method_data(struct clr *clr, uint64_t method_desc)
{
    return read_method_data(clr, is_dynamic(names_of(clr, method_desc)->raw_name) ? 0 : method_desc);
}

void clr_name_frame(struct clr *clr, struct stack_frame *frame, struct process_state *state)
{
    const struct stack_frame *names = names_of(clr, frame->method_desc);
    frame->raw_name = state_keep(state, names->raw_name);
    frame->method = method_table_get(&state->methods, method_table_add(&state->methods, names->method));
    frame->runtime_frame_name = frame->runtime_frame_name ? frame->runtime_frame_name : "";
}

// .NET Core 3.1 tells the method of a HelperMethodFrame, such as Monitor.ReliableEnter, only by name and to a stack
// walk.
static const char *name_helper_frame(struct dac *dac, uint64_t walk, struct process_state *state)
{
    SCOPED(buffer) struct buffer name = {0};
    uint64_t frame = DAC_CALL(dac, walk, WALK_FRAME, dac_out(dac, 0, 8)) ? dac_fetch_word(dac, 0) : 0;
    uint64_t method = DAC_CALL(dac, frame, FRAME_METHOD, dac_out(dac, 0, 8)) ? dac_fetch_word(dac, 0) : 0;
    if (DAC_CALL(dac, method, INSTANCE_NAME, 0, DAC_TEXT_UNITS, 0, dac_out(dac, 0, 2)))
        dac_fetch_text(dac, &name);
    dac_release(dac, method);
    dac_release(dac, frame);
    return state_keep(state, buffer_text(&name));
}

static bool read_frame(struct clr *clr, const struct stack_walk *walk, struct process_state *state,
                       struct stack_frame *out)
{
    struct dac *dac = clr->dac;
    struct sos_context context;
    if (!stack_walk_context(walk, &context))
        return false;
    *out = (struct stack_frame){context.registers[SOS_CONTEXT_RSP], context.registers[SOS_CONTEXT_RIP]};
    if (DAC_CALL(dac, walk->walk, WALK_REQUEST, SOS_REQUEST_FRAME, 0, 0, 8, dac_out(dac, 0, 8)))
        out->runtime_frame = dac_fetch_word(dac, 0);

    SCOPED(buffer) struct buffer name = {0};
    if (out->runtime_frame) {
        dac_put_name(dac, SOS_FRAME_NAME, clr_read_word(clr, out->runtime_frame), &name);
        out->runtime_frame_name = state_keep(state, buffer_text(&name));
        dac_get_of(dac, SOS_METHOD_OF_FRAME, out->runtime_frame, &out->method_desc, sizeof out->method_desc);
    } else if (!(out->method_desc = map_get(&clr->known.code, out->instruction_pointer))) {
        dac_get_of(dac, SOS_METHOD_AT, out->instruction_pointer, &out->method_desc, sizeof out->method_desc);
        *map_at(&clr->known.code, out->instruction_pointer) = out->method_desc;
    }
    clr_name_frame(clr, out, state);
    if (!out->method_desc && text_starts_with(out->runtime_frame_name, "HelperMethodFrame"))
        out->raw_name = name_helper_frame(dac, walk->walk, state);
    return true;
}

static void read_stack(struct clr *clr, struct process_thread *thread, struct process_state *state)
{
    struct dac *dac = clr->dac;
    SCOPED(stack_walk) struct stack_walk walk;
    stack_walk_init(&walk, dac, thread->os_id);
    thread->is_throwing = thread->exception && DAC_CALL(dac, walk.task, TASK_CURRENT_EXCEPTION, dac_out(dac, 0, 8));
    AUTO_ARRAY ARRAY(struct stack_frame) frames = {0};
    for (struct stack_frame frame; frames.count < FRAME_LIMIT && read_frame(clr, &walk, state, &frame);) {
        *array_push(&frames) = frame;
        if (!stack_walk_next(&walk))
            break;
    }
    thread->frames = arena_copy(&state->arena, frames.items, frames.count * sizeof *frames.items);
    thread->frame_count = frames.count;
}

// The runtime's Thread has a handle to its System.Threading.Thread, at an offset that no interface tells. `*offset` is
// where it was found before, or 0.
static uint64_t find_managed_thread(struct clr *clr, const struct process_thread *thread, uint64_t method_table,
                                    size_t *offset)
{
    enum { SEARCHED_BYTES = 1024 };
    for (size_t at = *offset ? *offset : 8, end = *offset ? *offset + 8 : SEARCHED_BYTES; method_table && at < end;
         at += 8) {
        uint64_t object = clr_read_word(clr, clr_read_word(clr, thread->address + at));
        if (clr_read_word(clr, object) == method_table &&
            clr_field_value(clr, object, "_managedThreadId") == thread->managed_id) {
            *offset = at;
            return object;
        }
    }
    return 0;
}

static void name_threads(struct clr *clr, struct process_state *state)
{
    const struct clr_type *type = clr_core_type(clr, "System.Threading.Thread");
    size_t offset = 0;
    array_each (thread, &state->threads) {
        SCOPED(buffer) struct buffer name = {0};
        uint64_t object = thread->address && type ? find_managed_thread(clr, thread, type->method_table, &offset) : 0;
        const char *kernels = pointer_in(&clr->thread_names, thread->os_id);
        if (!clr_put_string(clr, clr_field_value(clr, object, "_name"), NAME_LIMIT, &name))
            buffer_puts(&name, kernels ? kernels : thread->is_finalizer ? ".NET Finalizer" : "");
        thread->name = arena_strdup(&state->arena, buffer_text(&name));
    }
}

static void describe_thread(struct clr *clr, const struct runtime_thread *own, struct process_thread *thread,
                            struct process_state *state)
{
    const struct sos_thread *data = &own->data;
    thread->os_id = data->os_id;
    thread->managed_id = data->managed_id;
    thread->address = own->address;
    thread->runtime_order = (uint32_t)(own - clr->known.threads.items);
    thread->state = data->state;
    thread->lock_count = data->lock_count;
    thread->allocation_pointer = data->allocation_pointer;
    thread->allocation_limit = data->allocation_limit;
    thread->domain = data->domain;
    thread->is_cooperative = data->is_cooperative;
    thread->is_finalizer = own->address == clr->known.thread_store.finalizer;
    thread->is_gc = own->address == clr->known.thread_store.gc;
    thread->exception = clr_read_exception(clr, clr_read_word(clr, data->last_thrown_handle), state);
    if (!thread->stack_pointer || !thread->os_id || dac_failure(clr->dac))
        return;
    read_stack(clr, thread, state);
    if (clr_get_over_crash(clr))
        clr_notice(clr, "cut-stack",
                   "the runtime's library crashed on the stack of thread %u, so its outer frames are missing",
                   thread->os_id);
}

// .NET Core 3.1 does not say which thread crashed. It is the one that throws, and waits for createdump to finish.
static void find_untold_crash(struct clr *clr, const struct process_state *state)
{
    enum { SYSTEM_CALL_WAIT4 = 61, SIGNAL_ABORT = 6 };
    for (size_t i = 0; i < clr->space->core.threads.count && !clr->facts.is_live && !clr->facts.signal; i++) {
        if (state->threads.items[i].is_throwing &&
            clr->space->core.threads.items[i].registers[CORE_ORIG_RAX] == SYSTEM_CALL_WAIT4) {
            clr->facts.signal = SIGNAL_ABORT;
            clr->facts.signal_thread = state->threads.items[i].os_id;
        }
    }
}

void clr_read_threads(struct clr *clr, struct process_state *state)
{
    SCOPED(map) struct map places = {0}; // OS id -> index + 1
    state->threads.count = 0;
    array_each (thread, &clr->space->core.threads) {
        *array_push(&state->threads) =
            (struct process_thread){thread->id, .instruction_pointer = thread->registers[CORE_RIP],
                                    .stack_pointer = thread->registers[CORE_RSP]};
        *map_at(&places, thread->id) = state->threads.count;
    }
    clr_know_threads(clr);
    array_each (own, &clr->known.threads) {
        uint64_t place = own->data.os_id && !(own->data.state & THREAD_DEAD) ? map_remove(&places, own->data.os_id) : 0;
        describe_thread(clr, own, place ? &state->threads.items[place - 1] : array_push(&state->threads), state);
    }
    name_threads(clr, state);
    find_untold_crash(clr, state);
    const struct sos_thread_store *store = &clr->known.thread_store;
    state->managed_counts = (__typeof__(state->managed_counts)){store->count, store->unstarted, store->background,
                                                                store->pending, store->dead};
}
