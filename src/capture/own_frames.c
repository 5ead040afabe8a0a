#include "capture/own_frames.h"

#include "base/text.h"
#include "decode/layouts.h"

enum { FRAME_SIZE = 16, METHOD_JITTED = 0x8 };

void own_frames_deinit(struct own_frames *frames)
{
    method_table_deinit(&frames->methods);
    interner_deinit(&frames->modules);
    buffer_deinit(&frames->payload);
}

// Ends the payload with the runtime's instance, and writes it as an event of a rundown.
static void write_event(struct own_frames *frames, enum known_event which, uint64_t keywords)
{
    struct event_type type = {.provider = RUNDOWN_PROVIDER,
                              .name = "",
                              .id = which - FROM_RUNDOWN,
                              .version = 1,
                              .level = 4,
                              .keywords = keywords};
    buffer_put_u16(&frames->payload, 0);
    recorder_add_ahead(frames->recorder, recorder_define(frames->recorder, &type),
                       cursor_over(frames->payload.data, frames->payload.size));
    frames->payload.size = 0;
}

// Microsoft's readers call a method without a module managed, so a label gets ours.
static uint64_t module_id(struct own_frames *frames, const char *name)
{
    uint32_t next = interner_limit(&frames->modules),
             number = interner_add_text(&frames->modules, *name ? name : "clrlens");
    uint64_t id = OWN_FRAMES_START + number;
    if (number == next) {
        buffer_put_u64(&frames->payload, id);
        buffer_fill(&frames->payload, 0, 16); // the assembly, flags and a reserved word
        text_encode_utf16z(&frames->payload, interner_text(&frames->modules, number));
        text_encode_utf16z(&frames->payload, "");
        write_event(frames, EVENT_MODULE_AT_START, 0x8);
    }
    return id;
}

static void write_method(struct own_frames *frames, uint64_t address, struct method method)
{
    static const enum own_frame_token tokens[] = {
        [METHOD_NATIVE] = OWN_TOKEN_NATIVE, [METHOD_MARKER] = OWN_TOKEN_MARKER, [METHOD_UNNAMED] = OWN_TOKEN_UNNAMED};
    uint64_t module = module_id(frames, method.module);
    struct buffer *payload = &frames->payload;
    buffer_put_u64(payload, address); // as the method's id
    buffer_put_u64(payload, module);
    buffer_put_u64(payload, address);
    buffer_put_u32(payload, FRAME_SIZE);
    buffer_put_u32(payload, tokens[method.kind]);
    buffer_put_u32(payload, METHOD_JITTED);
    text_encode_utf16z(payload, method.type);
    text_encode_utf16z(payload, method.name);
    text_encode_utf16z(payload, method.signature);
    write_event(frames, EVENT_METHOD_AT_START, 0x30);
}

uint64_t own_frames_address(struct own_frames *frames, struct method method)
{
    uint32_t next = method_table_limit(&frames->methods), id = method_table_add(&frames->methods, method);
    uint64_t start = OWN_FRAMES_START + (uint64_t)id * FRAME_SIZE;
    if (id == next)
        write_method(frames, start, method);
    return start + FRAME_SIZE / 2; // a reader may step back from a return address
}
