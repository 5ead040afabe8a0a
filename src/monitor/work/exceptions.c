// The history that the monitor has kept, with names for its frames.
#include "base/text.h"
#include "monitor/watch/exception_log.h"
#include "monitor/work/frames.h"

// From .NET 9 on, a stack begins inside the runtime's own dispatch.
static void skip_dispatch(const struct frames *frames, struct cursor *stack)
{
    for (struct cursor ahead = *stack;
         cursor_left(&ahead) && text_equal(frames_find(frames, cursor_u64(&ahead))->type, "System.Runtime.EH");)
        *stack = ahead;
}

static bool is_wanted(const struct work *work, const struct frames *frames, const struct thrown *thrown)
{
    struct cursor stack = thrown->frames;
    struct throw_site site = {"", "", ""};
    while (cursor_left(&stack) && !*site.method) {
        const struct frame *frame = frames_find(frames, cursor_u64(&stack));
        if (!frame_is_hidden(frame))
            site = (struct throw_site){frame->module, frame->type, frame->method};
    }
    return exception_passes(setting_find(work->settings, "CollectionFilters"), thrown->type, &site) &&
           exception_passes(setting_find(work->settings, "Filters"), thrown->type, &site);
}

static void put_text(const struct frames *frames, const struct thrown *thrown, struct buffer *out)
{
    buffer_printf(out, "First chance exception at %s\n", format_utc(thrown->unix_ns).text);
    AUTO_FREE char *title = xasprintf("%s%s%s", thrown->type, *thrown->message ? ": " : "", thrown->message);
    text_put_printable(out, title);
    for (struct cursor stack = thrown->frames; cursor_left(&stack);) {
        const struct frame *frame = frames_find(frames, cursor_u64(&stack));
        if (frame_is_hidden(frame))
            continue;
        AUTO_FREE char *name = xasprintf("%s.%s%s", frame->type, frame->method, frame->signature);
        buffer_puts(out, "\n   at ");
        text_put_printable(out, name);
    }
    buffer_puts(out, "\n\n");
}

// The event tells neither the type's module nor which exceptions lie within.
static void put_record(const struct frames *frames, const struct thrown *thrown, struct json json)
{
    json_integer_member(&json, "id", (int64_t)thrown->id);
    json_text_member(&json, "timestamp", format_utc(thrown->unix_ns).text);
    json_text_member(&json, "typeName", thrown->type);
    json_text_member(&json, "moduleName", "");
    json_text_member(&json, "message", thrown->message);
    json_key(&json, "innerExceptions");
    json_raw(&json, "[]");
    json_key(&json, "stack");
    frames_put_stack(frames, thrown->thread, "", thrown->frames, true, &json);
    work_close_record(&json);
}

struct error *work_exceptions(struct work *work)
{
    SCOPED(frames) struct frames frames = {0};
    struct thrown thrown;
    for (struct cursor history = work->extra; thrown_take(&history, &thrown);)
        frames_want(&frames, thrown.frames);
    TRY(frames_name(&frames, work));

    enum record_format format = (enum record_format)order_format(ORDER_EXCEPTIONS, work->settings);
    for (struct cursor history = work->extra; thrown_take(&history, &thrown);) {
        skip_dispatch(&frames, &thrown.frames);
        if (!is_wanted(work, &frames, &thrown))
            continue;
        if (format == RECORDS_TEXT)
            put_text(&frames, &thrown, &work->output->buffer);
        else
            put_record(&frames, &thrown, work_open_record(work, format));
        output_pace(work->output);
    }
    return NULL;
}
