#include "decode/exceptions.h"

#include "base/text.h"
#include "decode/layouts.h"

// Messages often hold an id, and so never repeat.
enum { MAX_MESSAGES = 2000, LONGEST_MESSAGE = 500 };

struct exceptions {
    struct trace *trace;
    struct sample_sink sink;
    struct interner messages;
    struct buffer text;
};

static const char *take_text(struct cursor *c, struct buffer *text)
{
    struct utf16 wide = cursor_utf16z(c);
    wide.units = MIN_OF(wide.units, LONGEST_MESSAGE);
    text->size = 0;
    text_put_utf16(text, wide);
    return buffer_text(text);
}

static void on_throw(void *context, const struct event *event)
{
    struct exceptions *exceptions = context;
    struct cursor c = event_payload(event);
    struct sample sample = {.stack = trace_stack(exceptions->trace, event),
                            .thread = event->thread,
                            .time_ns = event->time_ns,
                            .weight = 1,
                            .count = 1};
    const char *type = take_text(&c, &exceptions->text);
    sample.label = interner_add_text(exceptions->sink.labels, *type ? type : "[unnamed type]");
    sample.kind =
        interner_add_bounded(&exceptions->messages, take_text(&c, &exceptions->text), MAX_MESSAGES, "[other messages]");
    exceptions->sink.add(exceptions->sink.context, &sample);
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_EXCEPTION_THROWN;
}

static void destroy(void *context)
{
    struct exceptions *exceptions = context;
    interner_deinit(&exceptions->messages);
    buffer_deinit(&exceptions->text);
    free(exceptions);
}

const struct interner *exceptions_listen(struct trace *trace, struct sample_sink sink)
{
    struct exceptions *exceptions = NEW(struct exceptions);
    *exceptions = (struct exceptions){trace, sink};
    trace_listen(trace, &(struct listener){exceptions, wants, on_throw, .destroy = destroy});
    return &exceptions->messages;
}
