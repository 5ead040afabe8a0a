// The stack of every managed thread, from a moment of the runtime's own sampler.
#include <inttypes.h>

#include "base/text.h"
#include "capture/thread_dump.h"
#include "monitor/work/frames.h"

struct thread {
    uint64_t id;
    const char *name;
    struct cursor stack;
};

struct stacks {
    struct work *work;
    ARRAY(struct thread) threads;
    struct frames frames;
    struct arena arena;
};

static void stacks_deinit(struct stacks *stacks)
{
    array_deinit(&stacks->threads);
    frames_deinit(&stacks->frames);
    arena_deinit(&stacks->arena);
}

static void on_thread(void *context, const struct thread_state *state, struct event_stack *stack)
{
    struct stacks *stacks = context;
    size_t size = stack->depth * sizeof *stack->frames;
    if (!size)
        return;
    struct thread *thread = array_push(&stacks->threads);
    *thread = (struct thread){state->id, arena_strdup(&stacks->arena, state->name),
                              cursor_over(arena_copy(&stacks->arena, stack->frames, size), size)};
    frames_want(&stacks->frames, thread->stack);
}

static void on_done(void *context, struct error *err)
{
    work_end(((struct stacks *)context)->work, err);
}

static char *spell_thread(const struct thread *thread)
{
    return xasprintf("Thread: (0x%" PRIX64 ")%s%s", thread->id, *thread->name ? " " : "", thread->name);
}

static char *spell_frame(const struct frame *frame)
{
    return xasprintf("%s!%s.%s", frame->module, frame->type, frame->method);
}

static void put_text(const struct stacks *stacks, struct buffer *out)
{
    array_each (thread, &stacks->threads) {
        AUTO_FREE char *title = spell_thread(thread);
        text_put_printable(out, title);
        for (struct cursor stack = thread->stack; cursor_left(&stack);) {
            AUTO_FREE char *name = spell_frame(frames_find(&stacks->frames, cursor_u64(&stack)));
            buffer_puts(out, "\n  ");
            text_put_printable(out, name);
        }
        buffer_puts(out, "\n\n");
    }
}

static void put_json(const struct stacks *stacks, struct json *json)
{
    json_key(json, "stacks");
    json_open(json, '[');
    array_each (thread, &stacks->threads)
        frames_put_stack(&stacks->frames, thread->id, thread->name, thread->stack, false, json);
    json_close(json, ']');
}

// One sample of weight 1, root first.
static void put_profile(const struct stacks *stacks, const struct thread *thread, struct json *json)
{
    AUTO_FREE char *title = spell_thread(thread);
    json_open(json, '{');
    json_text_member(json, "type", "sampled");
    json_text_member(json, "name", title);
    json_text_member(json, "unit", "none");
    json_integer_member(json, "startValue", 0);
    json_integer_member(json, "endValue", 1);
    json_key(json, "weights");
    json_raw(json, "[1]");
    json_key(json, "samples");
    json_open(json, '[');
    json_open(json, '[');
    for (size_t end = cursor_left(&thread->stack); end; end -= sizeof(uint64_t)) {
        struct cursor at = thread->stack;
        cursor_skip(&at, end - sizeof(uint64_t));
        json_integer(json, frames_find(&stacks->frames, cursor_u64(&at)) - stacks->frames.all.items);
    }
    json_close(json, ']');
    json_close(json, ']');
    json_close(json, '}');
}

static void put_speedscope(const struct stacks *stacks, struct json *json)
{
    json_text_member(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_text_member(json, "exporter", "clrlens@" CLRLENS_VERSION " (dotnet-monitor compatible)");
    json_key(json, "shared");
    json_open(json, '{');
    json_key(json, "frames");
    json_open(json, '[');
    array_each (frame, &stacks->frames.all) {
        AUTO_FREE char *name = spell_frame(frame);
        json_open(json, '{');
        json_text_member(json, "name", name);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
    json_key(json, "profiles");
    json_open(json, '[');
    array_each (thread, &stacks->threads)
        put_profile(stacks, thread, json);
    json_close(json, ']');
}

struct error *work_stacks(struct work *work)
{
    SCOPED(stacks) struct stacks stacks = {work};
    struct thread_dump_options options = {.timeout_ns = work->spec.timeout_ns};
    struct thread_dump *dump = thread_dump_create(work->loop, work->runtime, &options,
                                                  &(struct thread_dump_listener){&stacks, on_thread, on_done});
    struct error *err = work_wait(work);
    thread_dump_destroy(dump);
    TRY(err);
    TRY(frames_name(&stacks.frames, work));

    int format = order_format(ORDER_STACKS, work->settings);
    if (format == STACKS_TEXT) {
        put_text(&stacks, &work->output->buffer);
        return NULL;
    }
    struct json json = work_open_record(work, RECORDS_LINES);
    (format == STACKS_JSON ? put_json : put_speedscope)(&stacks, &json);
    work_close_record(&json);
    return NULL;
}
