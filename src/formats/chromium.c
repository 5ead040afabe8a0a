// Writes Chromium's Trace Event Format, for Perfetto.
#include <inttypes.h>

#include "base/json.h"
#include "formats/export.h"

struct writer {
    const struct export *export;
    struct output *out;
    struct json json;
    struct interner names;       // as JSON strings
    ARRAY(uint32_t) name_ids;    // by method
    struct buffer thread_fields; // the same in each of a thread's events
};

static void writer_deinit(struct writer *writer)
{
    interner_deinit(&writer->names);
    array_deinit(&writer->name_ids);
    buffer_deinit(&writer->thread_fields);
}

static void quote_names(struct writer *writer)
{
    SCOPED(buffer) struct buffer name = {0}, quoted = {0};
    array_extend(&writer->name_ids, 1);
    array_each (method, &writer->export->profile->methods.methods) {
        name.size = quoted.size = 0;
        method_put_exported_name(*method, &name);
        json_string(&(struct json){.out = &quoted}, buffer_text(&name));
        *array_push(&writer->name_ids) = interner_add(&writer->names, quoted.data, quoted.size);
    }
}

static struct interned quoted_name(const struct writer *writer, uint32_t stack)
{
    uint32_t method = stack_table_node(&writer->export->profile->stacks, stack).frame;
    return interner_get(&writer->names, writer->name_ids.items[method]);
}

static void put_step(void *context, struct timeline_step step)
{
    struct writer *writer = context;
    struct buffer *out = &writer->out->buffer;
    struct interned name = quoted_name(writer, step.stack);
    json_raw(&writer->json, "{\"name\":");
    buffer_put(out, name.data, name.size);
    buffer_puts(out, step.enters ? ",\"cat\":\"sampleEvent\",\"ph\":\"B\",\"ts\":"
                                 : ",\"cat\":\"sampleEvent\",\"ph\":\"E\",\"ts\":");
    buffer_put_decimal(out, step.time_ns, 3); // microseconds
    buffer_put(out, writer->thread_fields.data, writer->thread_fields.size);
    buffer_put_decimal(out, step.stack, 0);
    buffer_put_char(out, '}');
    output_pace(writer->out);
}

static void put_stack_frames(struct writer *writer)
{
    const struct profile *profile = writer->export->profile;
    struct json *json = &writer->json;
    SCOPED(buffer) struct buffer id = {0};
    for (uint32_t stack = 1; stack < stack_table_limit(&profile->stacks); stack++) {
        struct stack_node node = stack_table_node(&profile->stacks, stack);
        id.size = 0;
        buffer_put_decimal(&id, stack, 0);
        json_key(json, buffer_text(&id));
        json_open(json, '{');
        json_key(json, "name");
        json_raw(json, quoted_name(writer, stack).data);
        json_text_member(json, "category", method_table_get(&profile->methods, node.frame).module);
        if (node.caller) {
            json_key(json, "parent");
            json_integer(json, node.caller);
        }
        json_close(json, '}');
        output_pace(writer->out);
    }
}

static void chromium_write(const struct export *export, struct output *out)
{
    SCOPED(writer) struct writer writer = {export, out, {.out = &out->buffer}};
    struct json *json = &writer.json;
    quote_names(&writer);
    json_open(json, '{');
    json_key(json, "otherData");
    json_open(json, '{');
    json_text_member(json, "name", export->name);
    json_text_member(json, "exporter", EXPORTER);
    json_close(json, '}');

    json_key(json, "traceEvents");
    json_open(json, '[');
    for (size_t i = 0; i < export->timeline->threads.count && !out->failed; i++) {
        writer.thread_fields.size = 0;
        buffer_printf(&writer.thread_fields, ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu64 ",\"sf\":", export->pid,
                      export->timeline->threads.items[i].id);
        timeline_replay(export->timeline, i, &export->profile->stacks, put_step, &writer);
    }
    json_close(json, ']');

    json_text_member(json, "displayTimeUnit", "ms");
    json_key(json, "stackFrames");
    json_open(json, '{');
    put_stack_frames(&writer);
    json_close(json, '}');
    json_close(json, '}');
    buffer_put_char(&out->buffer, '\n');
}

const struct exporter chromium_exporter = {".chromium.json", chromium_write, TIMELINE_NEEDED};
