// Writes https://www.speedscope.app/file-format-schema.json. The first profile merges all threads, heaviest stack
// first; with a timeline, one for each thread follows, in time order and under dotnet-trace's pseudo-frames.
#include <inttypes.h>
#include <math.h>

#include "base/json.h"
#include "formats/export.h"
#include "model/call_tree.h"

enum { DECIMALS = 4, PER_UNIT = 10000, NS_PER_STEP = 1000000 / PER_UNIT };

// Behind the profile's own methods come these, and then a frame for each thread.
enum pseudo_frame { FRAME_PROCESS, FRAME_NON_ACTIVITIES, FRAME_THREADS, FRAME_FIRST_THREAD };

struct writer {
    const struct export *export;
    struct output *out;
    struct json json;

    size_t thread;
    int64_t first, last; // of the events so far, in steps; `last` is -1 before any
    struct buffer tail;  // `,"at":LAST}`: a stack's frames open and close at the same time
};

static uint32_t pseudo_frame(const struct writer *writer, size_t which)
{
    return method_table_limit(&writer->export->profile->methods) - 1 + (uint32_t)which;
}

static void put_frame(struct writer *writer, struct buffer *name)
{
    json_open(&writer->json, '{');
    json_text_member(&writer->json, "name", buffer_text(name));
    json_close(&writer->json, '}');
    name->size = 0;
    output_pace(writer->out);
}

static void put_frames(struct writer *writer)
{
    const struct export *export = writer->export;
    SCOPED(buffer) struct buffer name = {0};
    array_each (method, &export->profile->methods.methods) {
        method_put_exported_name(*method, &name);
        put_frame(writer, &name);
    }
    if (!export->timeline)
        return;
    buffer_printf(&name, "Process%u %s (%" PRIu32 ") Args: %s", 8 * export->pointer_size, export->app, export->pid,
                  export->command);
    put_frame(writer, &name);
    buffer_puts(&name, "(Non-Activities)");
    put_frame(writer, &name);
    buffer_puts(&name, "Threads");
    put_frame(writer, &name);
    array_each (thread, &export->timeline->threads) {
        buffer_printf(&name, "Thread (%" PRIu64 ")", thread->id);
        put_frame(writer, &name);
    }
}

// There are millions of these, so they bypass the JSON writer.
static void put_event(struct writer *writer, bool opens, uint32_t frame, int64_t at)
{
    struct buffer *out = &writer->out->buffer;
    if (writer->last < 0)
        writer->first = at;
    else
        buffer_put_char(out, ',');
    if (at > writer->last) {
        writer->last = at;
        writer->tail.size = 0;
        buffer_puts(&writer->tail, ",\"at\":");
        buffer_put_decimal(&writer->tail, at, DECIMALS);
        buffer_put_char(&writer->tail, '}');
    }
    buffer_put(out,
               opens ? "{\"type\":\"O\",\"frame\":" : "{\"type\":\"C\",\"frame\":", strlen("{'type':'O','frame':"));
    buffer_put_decimal(out, frame, 0);
    buffer_put(out, writer->tail.data, writer->tail.size);
    output_pace(writer->out);
}

static void begin_profile(struct writer *writer, const char *name)
{
    enum unit unit = writer->export->profile->unit;
    json_break(&writer->json);
    json_open(&writer->json, '{');
    json_text_member(&writer->json, "type", "evented");
    json_text_member(&writer->json, "name", name);
    json_text_member(&writer->json, "unit", unit == UNIT_MS ? "milliseconds" : unit == UNIT_BYTES ? "bytes" : "none");
    json_key(&writer->json, "events");
    json_open(&writer->json, '[');
    writer->first = 0;
    writer->last = -1;
}

static void end_profile(struct writer *writer)
{
    json_close(&writer->json, ']');
    json_key(&writer->json, "startValue");
    json_number(&writer->json, (double)writer->first / PER_UNIT);
    json_key(&writer->json, "endValue");
    json_number(&writer->json, (double)MAX_OF(writer->last, 0) / PER_UNIT);
    json_close(&writer->json, '}');
}

static void put_merged_profile(struct writer *writer)
{
    const struct profile *profile = writer->export->profile;
    SCOPED(call_tree) struct call_tree tree = call_tree_build(profile);
    begin_profile(writer, SPEEDSCOPE_MERGED_PROFILE);
    double at = 0;
    for (struct call_walk walk = {&tree}; call_walk_next(&walk);) {
        at += walk.leaving ? tree.nodes[walk.stack].weights.self : 0;
        put_event(writer, !walk.leaving, stack_table_node(&profile->stacks, walk.stack).frame - 1,
                  llround(MIN_OF(at * PER_UNIT, 9e18)));
    }
    end_profile(writer);
}

static void put_thread_roots(struct writer *writer, bool opens, int64_t at)
{
    const size_t roots[] = {FRAME_PROCESS, FRAME_NON_ACTIVITIES, FRAME_THREADS, FRAME_FIRST_THREAD + writer->thread};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        put_event(writer, opens, pseudo_frame(writer, roots[opens ? i : COUNT_OF(roots) - 1 - i]), at);
}

// The pseudo-frames are open only while a real one is, so that a thread's gaps weigh nothing.
static void put_step(void *context, struct timeline_step step)
{
    struct writer *writer = context;
    struct stack_node node = stack_table_node(&writer->export->profile->stacks, step.stack);
    int64_t at = step.time_ns / NS_PER_STEP;
    if (writer->last < 0) {
        AUTO_FREE char *name =
            xasprintf("Thread (%" PRIu64 ")", writer->export->timeline->threads.items[writer->thread].id);
        begin_profile(writer, name);
    }
    if (step.enters && !node.caller)
        put_thread_roots(writer, true, at);
    put_event(writer, step.enters, node.frame - 1, at);
    if (!step.enters && !node.caller)
        put_thread_roots(writer, false, at);
}

static void speedscope_write(const struct export *export, struct output *out)
{
    struct writer writer = {export, out, {.out = &out->buffer}};
    struct json *json = &writer.json;
    json_open(json, '{');
    json_text_member(json, "exporter", EXPORTER);
    json_text_member(json, "name", export->name);
    json_key(json, "activeProfileIndex");
    json_integer(json, 0);
    json_text_member(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_key(json, "shared");
    json_open(json, '{');
    json_key(json, "frames");
    json_open(json, '[');
    put_frames(&writer);
    json_close(json, ']');
    json_close(json, '}');

    json_key(json, "profiles");
    json_open(json, '[');
    put_merged_profile(&writer);
    for (; export->timeline && writer.thread < export->timeline->threads.count && !out->failed; writer.thread++) {
        writer.last = -1;
        timeline_replay(export->timeline, writer.thread, &export->profile->stacks, put_step, &writer);
        if (writer.last >= 0)
            end_profile(&writer);
    }
    json_close(json, ']');
    json_close(json, '}');
    buffer_put_char(&out->buffer, '\n');
    buffer_deinit(&writer.tail);
}

const struct exporter speedscope_exporter = {".speedscope.json", speedscope_write, TIMELINE_WANTED};
