// Reads speedscope's evented and sampled profiles. A file that is cut behind its frames gives the samples that it has.
#include <math.h>

#include "base/json_reader.h"
#include "base/text.h"
#include "formats/detect.h"
#include "formats/export.h"

#define LARGEST_VALUE 1e18

static const struct speedscope_unit {
    const char *name;
    enum unit unit;
    double scale;
} units[] = {{"none", UNIT_COUNT, 1},         {"bytes", UNIT_BYTES, 1},     {"nanoseconds", UNIT_MS, 1e-6},
             {"microseconds", UNIT_MS, 1e-3}, {"milliseconds", UNIT_MS, 1}, {"seconds", UNIT_MS, 1e3}};

// An object's members come in any order, so what they mean together is settled at its end.
struct reader {
    struct json_reader json;
    struct import *import;
    bool has_frames, has_mixed_units;
    uint32_t frames_needed;

    // Of the current profile.
    uint32_t stack;
    double at;
    ARRAY(uint32_t) sampled_stacks;
    ARRAY(double) weights;
};

static void reader_deinit(struct reader *reader)
{
    json_reader_deinit(&reader->json);
    array_deinit(&reader->sampled_stacks);
    array_deinit(&reader->weights);
}

static bool speedscope_recognise(struct cursor head)
{
    static const char *const marks[] = {"speedscope.app", "\"exporter\"", "\"profiles\"", "\"shared\""};
    while (cursor_left(&head) && *head.at && strchr(" \t\r\n", *head.at))
        cursor_skip(&head, 1);
    for (size_t i = 0; i < COUNT_OF(marks) && cursor_left(&head) && *head.at == '{'; i++)
        if (memmem(head.at, cursor_left(&head), marks[i], strlen(marks[i])))
            return !memmem(head.at, cursor_left(&head), "\"traceEvents\"", strlen("\"traceEvents\""));
    return false;
}

static double take_value(struct reader *reader)
{
    double value = json_take_number(&reader->json);
    if (fabs(value) < LARGEST_VALUE)
        return value;
    json_reject(&reader->json, "a finite number");
    return 0;
}

static uint32_t take_frame(struct reader *reader)
{
    double index = take_value(reader);
    if (index < 0 || index >= INT32_MAX || index != floor(index)) {
        json_reject(&reader->json, "a frame's index");
        return 0;
    }
    reader->frames_needed = MAX_OF(reader->frames_needed, (uint32_t)index + 1);
    return (uint32_t)index;
}

static void add_sample(struct reader *reader, uint32_t stack, double start, double weight)
{
    struct imported_sample sample = {stack, (uint32_t)reader->import->threads.count - 1, start, weight};
    if (stack && weight > 0)
        spool_add(&reader->import->samples, 0, &sample, sizeof sample);
}

static void take_event(struct reader *reader)
{
    struct json_reader *json = &reader->json;
    struct stack_table *stacks = &reader->import->stacks;
    bool opens = false;
    uint32_t frame = 0;
    double at = 0;
    for (json_enter(json, '{'); json_more(json, '}');) {
        const char *key = json_take_key(json);
        if (text_equal(key, "type"))
            opens = text_equal(json_take_string(json), "O");
        else if (text_equal(key, "frame"))
            frame = take_frame(reader);
        else if (text_equal(key, "at"))
            at = take_value(reader);
        else
            json_skip(json);
    }
    if (!opens && (!reader->stack || stack_table_node(stacks, reader->stack).frame != frame))
        json_reject(json, "an event that closes the frame which was opened last");
    if (json->fault)
        return;
    // dotnet-trace rounds its times so that they sometimes step back by a hair.
    at = reader->stack ? MAX_OF(at, reader->at) : at;
    add_sample(reader, reader->stack, reader->at, at - reader->at);
    reader->at = at;
    reader->stack =
        opens ? stack_table_push(stacks, reader->stack, frame) : stack_table_node(stacks, reader->stack).caller;
}

static void take_sampled_stack(struct reader *reader)
{
    uint32_t stack = 0;
    for (json_enter(&reader->json, '['); json_more(&reader->json, ']');)
        stack = stack_table_push(&reader->import->stacks, stack, take_frame(reader));
    *array_push(&reader->sampled_stacks) = stack;
}

static void take_weight(struct reader *reader)
{
    double weight = take_value(reader);
    if (weight < 0)
        json_reject(&reader->json, "a weight that is not negative");
    if (!reader->json.fault)
        *array_push(&reader->weights) = weight;
}

static void take_each(struct reader *reader, void (*take)(struct reader *reader))
{
    for (json_enter(&reader->json, '['); json_more(&reader->json, ']');)
        take(reader);
}

static void take_unit(struct reader *reader, struct imported_thread *thread)
{
    struct import *import = reader->import;
    const char *name = json_take_string(&reader->json);
    for (const struct speedscope_unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (text_equal(unit->name, name)) {
            reader->has_mixed_units |= import->threads.count > 1 && import->unit != unit->unit;
            import->unit = unit->unit;
            thread->scale = unit->scale;
            return;
        }
    }
    json_reject(&reader->json, "a unit such as milliseconds");
}

static void take_profile(struct reader *reader)
{
    struct json_reader *json = &reader->json;
    struct import *import = reader->import;
    struct imported_thread *thread = array_push(&import->threads);
    *thread = (struct imported_thread){.id = import->threads.count, .scale = 1};
    reader->stack = reader->sampled_stacks.count = reader->weights.count = 0;
    double start = 0;
    for (json_enter(json, '{'); json_more(json, '}');) {
        const char *key = json_take_key(json);
        if (text_equal(key, "name"))
            thread->name = interner_add_text(&import->names, json_take_string(json));
        else if (text_equal(key, "unit"))
            take_unit(reader, thread);
        else if (text_equal(key, "startValue"))
            start = take_value(reader);
        else if (text_equal(key, "events"))
            take_each(reader, take_event);
        else if (text_equal(key, "samples"))
            take_each(reader, take_sampled_stack);
        else if (text_equal(key, "weights"))
            take_each(reader, take_weight);
        else
            json_skip(json);
    }
    if (reader->sampled_stacks.count != reader->weights.count)
        json_reject(json, "as many weights as samples");
    for (size_t i = 0; i < MIN_OF(reader->sampled_stacks.count, reader->weights.count);
         start += reader->weights.items[i++])
        add_sample(reader, reader->sampled_stacks.items[i], start, reader->weights.items[i]);

    const char *name = interner_text(&import->names, thread->name);
    if (text_starts_with(name, "Thread ("))
        thread->id = strtoull(name + strlen("Thread ("), NULL, 10);
}

static void take_frame_name(struct reader *reader)
{
    struct json_reader *json = &reader->json;
    uint32_t name = 0;
    for (json_enter(json, '{'); json_more(json, '}');) {
        if (text_equal(json_take_key(json), "name") && json_peek(json) == '"')
            name = interner_add_text(&reader->import->names, json_take_string(json));
        else
            json_skip(json);
    }
    *array_push(&reader->import->frames) = name;
}

static void take_shared(struct reader *reader)
{
    struct json_reader *json = &reader->json;
    for (json_enter(json, '{'); json_more(json, '}');) {
        if (text_equal(json_take_key(json), "frames"))
            take_each(reader, take_frame_name);
        else
            json_skip(json);
    }
    reader->has_frames = !json->fault;
}

// Our own first profile repeats the others.
static void skip_merged_profile(struct import *import)
{
    if (import->threads.count && text_starts_with(interner_text(&import->names, import->exporter), "clrlens@") &&
        text_equal(interner_text(&import->names, import->threads.items[0].name), SPEEDSCOPE_MERGED_PROFILE)) {
        import->is_timed &= import->threads.count > 1;
        if (import->threads.count > 1)
            import->threads.items[0].scale = 0;
    }
}

static struct error *speedscope_read(struct input *input, struct import *out)
{
    SCOPED(reader) struct reader reader = {{input}, out};
    struct json_reader *json = &reader.json;
    out->format = "speedscope";
    out->unit = UNIT_COUNT;
    for (json_enter(json, '{'); json_more(json, '}');) {
        const char *key = json_take_key(json);
        if (text_equal(key, "exporter"))
            out->exporter = interner_add_text(&out->names, json_take_string(json));
        else if (text_equal(key, "shared"))
            take_shared(&reader);
        else if (text_equal(key, "profiles"))
            take_each(&reader, take_profile);
        else
            json_skip(json);
    }
    AUTO(error) struct error *fault = json_reader_error(json);
    if (fault && !(json->is_cut && reader.has_frames))
        return STEAL(fault);
    if (!fault && reader.frames_needed > out->frames.count)
        return error_create(ERROR_INPUT, "it uses frame %u, and lists only %zu frames", reader.frames_needed - 1,
                            out->frames.count);
    if (reader.has_mixed_units)
        return error_create(ERROR_INPUT, "its profiles have units that cannot be added, such as time and bytes");
    out->shortfall = fault ? error_describe(fault) : NULL;
    out->is_timed = out->unit == UNIT_MS;
    skip_merged_profile(out);
    return NULL;
}

const struct input_format speedscope_input = {"a speedscope file", ".speedscope.json", .is_text = true,
                                              .recognise = speedscope_recognise, .read_stacks = speedscope_read};
