// Writes profile.proto of github.com/google/pprof.
#include <math.h>

#include "base/text.h"
#include "formats/export.h"

// Field numbers from profile.proto.
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_LOCATION = 4, PROFILE_FUNCTION, PROFILE_STRING };
enum { PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_DEFAULT_SAMPLE_TYPE = 14 };
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { LOCATION_ID = 1, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1 };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { WIRE_VARINT = 0, WIRE_SIZED = 2 };

struct writer {
    const struct profile *profile;
    struct output *out;
    struct interner strings; // pprof's table starts with the empty string too
    struct buffer message, part;
};

static void writer_deinit(struct writer *writer)
{
    interner_deinit(&writer->strings);
    buffer_deinit(&writer->message);
    buffer_deinit(&writer->part);
}

static void put_number(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_put_varint(out, field << 3 | WIRE_VARINT);
    buffer_put_varint(out, value);
}

// Moves `contents` into a field of `out`.
static void put_contents(struct buffer *out, unsigned field, struct buffer *contents)
{
    buffer_put_varint(out, field << 3 | WIRE_SIZED);
    buffer_put_varint(out, contents->size);
    buffer_put(out, contents->data, contents->size);
    contents->size = 0;
}

static void put_string(struct writer *writer, struct buffer *out, unsigned field, const char *text)
{
    put_number(out, field, interner_add_text(&writer->strings, text));
}

static void end_message(struct writer *writer, unsigned field)
{
    put_contents(&writer->out->buffer, field, &writer->message);
    output_pace(writer->out);
}

static void put_value_type(struct writer *writer, unsigned field, const char *type, const char *unit)
{
    put_string(writer, &writer->message, VALUE_TYPE_TYPE, type);
    put_string(writer, &writer->message, VALUE_TYPE_UNIT, unit);
    end_message(writer, field);
}

static void put_sample(struct writer *writer, const struct profile_row *row)
{
    const struct profile *profile = writer->profile;
    for (uint32_t stack = row->stack; stack; stack = stack_table_node(&profile->stacks, stack).caller)
        buffer_put_varint(&writer->part, stack_table_node(&profile->stacks, stack).frame);
    put_contents(&writer->message, SAMPLE_LOCATIONS, &writer->part);
    buffer_put_varint(&writer->part, row->count);
    buffer_put_varint(&writer->part,
                      (uint64_t)llround(MIN_OF(row->weight * (profile->unit == UNIT_MS ? 1e6 : 1), 9e18)));
    put_contents(&writer->message, SAMPLE_VALUES, &writer->part);

    struct profile_facets facets = profile_facets(profile, row);
    if (facets.label) {
        put_string(writer, &writer->part, LABEL_KEY, "type");
        put_string(writer, &writer->part, LABEL_TEXT, interner_text(&profile->labels, facets.label));
        put_contents(&writer->message, SAMPLE_LABEL, &writer->part);
    }
    if (facets.thread) {
        put_string(writer, &writer->part, LABEL_KEY, "thread");
        put_number(&writer->part, LABEL_NUMBER, facets.thread);
        put_contents(&writer->message, SAMPLE_LABEL, &writer->part);
    }
    end_message(writer, PROFILE_SAMPLE);
}

// A method is a function and a location, both under its own id.
static void put_method(struct writer *writer, uint32_t id)
{
    struct method method = method_table_get(&writer->profile->methods, id);
    put_number(&writer->message, LOCATION_ID, id);
    put_number(&writer->part, LINE_FUNCTION, id);
    put_contents(&writer->message, LOCATION_LINE, &writer->part);
    end_message(writer, PROFILE_LOCATION);

    SCOPED(buffer) struct buffer name = {0};
    method_put_exported_name(method, &name);
    put_number(&writer->message, FUNCTION_ID, id);
    put_string(writer, &writer->message, FUNCTION_NAME, buffer_text(&name));
    put_string(writer, &writer->message, FUNCTION_FILE, method.module);
    end_message(writer, PROFILE_FUNCTION);
}

static void pprof_write(const struct export *export, struct output *out)
{
    const struct profile *profile = export->profile;
    SCOPED(writer) struct writer writer = {profile, out};
    const char *type = text_equal(profile->name, "alloc") ? "alloc_space" : profile->name;
    const char *unit = profile->unit == UNIT_MS ? "nanoseconds" : profile->unit == UNIT_BYTES ? "bytes" : "count";
    put_value_type(&writer, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_value_type(&writer, PROFILE_SAMPLE_TYPE, type, unit);
    put_value_type(&writer, PROFILE_PERIOD_TYPE, type, unit); // part of a profile's type in Pyroscope
    array_each (row, &profile->rows)
        put_sample(&writer, row);
    for (uint32_t id = 1; id < method_table_limit(&profile->methods); id++)
        put_method(&writer, id);
    put_number(&out->buffer, PROFILE_TIME, (uint64_t) export->start_unix_ns);
    put_number(&out->buffer, PROFILE_DURATION, (uint64_t) export->duration_ns);
    put_string(&writer, &out->buffer, PROFILE_DEFAULT_SAMPLE_TYPE, type);
    for (uint32_t id = 0; id < interner_limit(&writer.strings); id++) {
        buffer_puts(&writer.message, interner_text(&writer.strings, id));
        end_message(&writer, PROFILE_STRING);
    }
}

const struct exporter pprof_exporter = {".pprof", pprof_write, .is_gzip = true};
