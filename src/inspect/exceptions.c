#include "inspect/state.h"
#include "inspect/walk.h"

enum { INNER_LIMIT = 32, TEXT_LIMIT = 64 * 1024, TRACE_LIMIT = 1 << 20 };

// The runtime's StackTraceElement. A header of 16 bytes, which begins with their count, comes first.
struct trace_entry {
    uint64_t instruction_pointer, stack_pointer, method_desc, flags;
};

static const char *text_of(struct clr *clr, uint64_t exception, const char *field, struct arena *arena)
{
    SCOPED(buffer) struct buffer text = {0};
    bool is_there = clr_put_string(clr, clr_field_value(clr, exception, field), TEXT_LIMIT, &text);
    return is_there && text.size ? arena_strdup(arena, buffer_text(&text)) : NULL;
}

// From .NET 9 on, the bytes may be the first element of an object[] that also keeps dynamic methods alive.
static void read_trace(struct clr *clr, struct thrown_exception *exception, struct process_state *state)
{
    struct clr_object array;
    if (!clr_object_at(clr, clr_field_value(clr, exception->address, "_stackTrace"), &array) ||
        (array.type->has_references && !clr_object_at(clr, clr_read_word(clr, array.address + ARRAY_DATA), &array)))
        return;
    size_t count = clr_read_value(clr, array.address + ARRAY_DATA, ELEMENT_U4);
    count = MIN_OF(count, MIN_OF(array.length / sizeof(struct trace_entry), TRACE_LIMIT));
    struct stack_frame *frames = ARENA_NEW(&state->arena, struct stack_frame, count + 1);
    struct trace_entry entry;
    for (size_t i = 0;
         i < count && clr_read(clr, array.address + ARRAY_DATA + 16 + i * sizeof entry, &entry, sizeof entry); i++) {
        frames[i] = (struct stack_frame){entry.stack_pointer, entry.instruction_pointer, entry.method_desc};
        clr_name_frame(clr, &frames[exception->frame_count++], state);
    }
    exception->frames = frames;
}

const struct thrown_exception *clr_read_exception(struct clr *clr, uint64_t address, struct process_state *state)
{
    const struct thrown_exception *outermost = NULL, **link = &outermost;
    struct clr_object object;
    for (int i = 0;
         i < INNER_LIMIT && clr_object_at(clr, address, &object) && clr_type_is(clr, object.type, "System.Exception");
         i++) {
        struct thrown_exception *exception = ARENA_NEW(&state->arena, struct thrown_exception, 1);
        *exception = (struct thrown_exception){address,
                                               object.type->method_table,
                                               arena_strdup(&state->arena, object.type->name),
                                               text_of(clr, address, "_message", &state->arena),
                                               (uint32_t)clr_field_value(clr, address, "_HResult"),
                                               text_of(clr, address, "_remoteStackTraceString", &state->arena)};
        read_trace(clr, exception, state);
        *link = exception;
        link = &exception->inner;
        address = clr_field_value(clr, address, "_innerException");
    }
    return outermost;
}
