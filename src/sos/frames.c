#include "sos/frames.h"

#include "inspect/frames.h"

bool frames_put_full_name(struct shell *shell, const struct stack_frame *frame, struct buffer *out,
                          uint64_t *out_offset)
{
    if (*frame->method.module && !strchr(frame->raw_name, '!'))
        buffer_printf(out, "%s.dll!", frame->method.module);
    buffer_puts(out, *frame->raw_name ? frame->raw_name : "<unknown>");
    uint64_t start = clr_code_start(shell->clr, frame->instruction_pointer);
    *out_offset = frame->instruction_pointer - start;
    return start && start <= frame->instruction_pointer;
}

void frames_put_source(struct shell *shell, const struct stack_frame *frame, bool has_called, struct buffer *out)
{
    if (frame->runtime_frame || !frame->method_desc)
        return;
    struct source_line source =
        clr_source_line(shell->sources, frame->method_desc, frame->instruction_pointer - has_called);
    if (source.line)
        buffer_printf(out, " [%s @ %" PRIu32 "]", source.path, source.line);
}
