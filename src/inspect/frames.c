#include "inspect/frames.h"

#include "inspect/internal.h"

enum { VARIABLE_LIMIT = 4096, NAME_UNITS = 1024 };

const char *const frame_register_names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8",
                                            "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};

void stack_walk_init(struct stack_walk *walk, struct dac *dac, uint32_t os_id)
{
    *walk = (struct stack_walk){dac};
    if (DAC_CALL(dac, dac_interface(dac, DAC_PROCESS), PROCESS_TASK_BY_OS_ID, os_id, dac_out(dac, 0, 8)))
        walk->task = dac_fetch_word(dac, 0);
    if (DAC_CALL(dac, walk->task, TASK_CREATE_STACK_WALK, SOS_ALL_FRAMES, dac_out(dac, 0, 8)))
        walk->walk = dac_fetch_word(dac, 0);
}

void stack_walk_deinit(struct stack_walk *walk)
{
    dac_release(walk->dac, walk->walk);
    dac_release(walk->dac, walk->task);
}

bool stack_walk_context(const struct stack_walk *walk, struct sos_context *out)
{
    struct dac *dac = walk->dac;
    bool is_there = DAC_CALL(dac, walk->walk, WALK_CONTEXT, SOS_CONTEXT_CONTROL_AND_INTEGER, sizeof *out,
                             dac_out(dac, 1, 8), dac_out(dac, 0, sizeof *out));
    dac_fetch(dac, 0, out, sizeof *out);
    return is_there;
}

bool stack_walk_next(const struct stack_walk *walk)
{
    return DAC_CALL(walk->dac, walk->walk, WALK_NEXT, 0);
}

static void read_value(struct dac *dac, uint64_t value, struct frame_variable *variable)
{
    if (!DAC_CALL(dac, value, VALUE_LOCATION, 0, dac_out(dac, 0, 8), dac_out(dac, 1, 8)))
        return;
    variable->address = dac_fetch_word(dac, 0) == SOS_IN_MEMORY ? dac_fetch_word(dac, 1) : 0;
    if (!DAC_CALL(dac, value, VALUE_SIZE, dac_out(dac, 0, 8)))
        return;
    variable->size = dac_fetch_word(dac, 0);
    variable->is_known =
        variable->size > sizeof variable->bits ||
        DAC_CALL(dac, value, VALUE_BYTES, sizeof variable->bits, dac_out(dac, 1, 8), dac_out(dac, 0, 8));
    variable->bits = variable->size > sizeof variable->bits ? 0 : dac_fetch_word(dac, 0);
}

// The method that gives one variable follows the one that counts them.
static const struct frame_variable *read_variables(struct dac *dac, uint64_t frame, unsigned count_slot,
                                                   struct arena *arena, size_t *out_count)
{
    uint32_t count = DAC_CALL(dac, frame, count_slot, dac_out(dac, 0, 8)) ? (uint32_t)dac_fetch_word(dac, 0) : 0;
    *out_count = MIN_OF(count, VARIABLE_LIMIT);
    struct frame_variable *variables = ARENA_NEW(arena, struct frame_variable, *out_count + 1);
    SCOPED(buffer) struct buffer name = {0};
    for (size_t i = 0; i < *out_count; i++, name.size = 0) {
        DAC_CALL(dac, frame, count_slot + 1, i, dac_out(dac, 1, 8), NAME_UNITS, dac_out(dac, 2, 8), dac_out(dac, 0, 2));
        uint64_t value = dac_fetch_word(dac, 1);
        dac_fetch_text(dac, &name);
        variables[i].name = arena_strdup(arena, buffer_text(&name));
        read_value(dac, value, &variables[i]);
        dac_release(dac, value);
    }
    return variables;
}

static void read_contents(const struct stack_walk *walk, bool with_variables, struct arena *arena,
                          struct frame_contents *contents)
{
    struct dac *dac = walk->dac;
    struct sos_context context;
    if (!stack_walk_context(walk, &context))
        return;
    memcpy(contents->registers, context.registers, sizeof contents->registers);
    if (!with_variables || !DAC_CALL(dac, walk->walk, WALK_FRAME, dac_out(dac, 0, 8)))
        return;
    uint64_t frame = dac_fetch_word(dac, 0);
    contents->arguments = read_variables(dac, frame, FRAME_ARGUMENT_COUNT, arena, &contents->argument_count);
    contents->locals = read_variables(dac, frame, FRAME_LOCAL_COUNT, arena, &contents->local_count);
    dac_release(dac, frame);
}

const struct frame_contents *clr_read_frames(struct clr *clr, const struct process_thread *thread, size_t count,
                                             bool with_variables, struct arena *arena)
{
    struct frame_contents *all = ARENA_NEW(arena, struct frame_contents, count + 1);
    SCOPED(stack_walk) struct stack_walk walk;
    stack_walk_init(&walk, clr->dac, thread->os_id);
    for (size_t i = 0; i < MIN_OF(count, thread->frame_count) && (!i || stack_walk_next(&walk)); i++)
        read_contents(&walk, with_variables && !thread->frames[i].runtime_frame, arena, &all[i]);
    return all;
}

uint64_t clr_code_start(struct clr *clr, uint64_t address)
{
    struct sos_code code;
    dac_get_of(clr->dac, SOS_CODE_DATA, address, &code, sizeof code);
    return code.start;
}
