#include "capture/own.h"

#include "base/text.h"

enum { MAX_FIELDS = 16, LONGEST_TEXT = 6000 }; // so that a payload stays within what Microsoft's reader takes

static const struct {
    const char *name;
    struct event_field fields[MAX_FIELDS];
} layouts[] = {
    [OWN_RECORDING_STARTED] = {"RecordingStarted",
                               {
                                   {"FormatVersion", FIELD_U32},
                                   {"Tool", FIELD_STRING16},
                                   {"App", FIELD_STRING16},
                                   {"CommandLine", FIELD_STRING16},
                                   {"Runtime", FIELD_STRING16},
                                   {"Profiles", FIELD_STRING16},
                                   {"Providers", FIELD_STRING16},
                                   {"Sampler", FIELD_STRING16},
                                   {"FrequencyHz", FIELD_U32},
                                   {"CpuQuota", FIELD_F64},
                                   {"MemoryLimit", FIELD_U64},
                                   {"SamplerNote", FIELD_STRING16},
                                   {"ProcessAgeNs", FIELD_U64},
                                   {"GcLimit", FIELD_U64},
                                   {"Settings", FIELD_STRING16},
                               }},
    [OWN_THREAD_TIMES] = {"ThreadTimes",
                          {
                              {"ThreadId", FIELD_U32},
                              {"Name", FIELD_STRING16},
                              {"CpuNs", FIELD_U64},
                              {"SystemNs", FIELD_U64},
                              {"QueuedNs", FIELD_U64},
                          }},
    [OWN_RESOURCES] = {"Resources",
                       {
                           {"CpuNs", FIELD_U64},
                           {"ResidentBytes", FIELD_U64},
                           {"GroupMemoryBytes", FIELD_U64},
                           {"QuotaPeriods", FIELD_U64},
                           {"ThrottledPeriods", FIELD_U64},
                           {"ThrottledNs", FIELD_U64},
                           {"CpuPressureNs", FIELD_U64},
                           {"MemoryPressureNs", FIELD_U64},
                           {"IoPressureNs", FIELD_U64},
                       }},
    [OWN_NOTICE] = {"Notice", {{"Code", FIELD_STRING16}, {"Message", FIELD_STRING16}}},
    [OWN_RECORDING_ENDED] = {"RecordingEnded",
                             {
                                 {"Reason", FIELD_STRING16},
                                 {"Complete", FIELD_BOOL32},
                                 {"SamplerPauseNs", FIELD_U64},
                                 {"StoppingNs", FIELD_U64},
                             }},
    [OWN_TRIGGERED] = {"Triggered",
                       {{"Role", FIELD_STRING16}, {"Condition", FIELD_STRING16}, {"Evidence", FIELD_STRING16}}},
    [OWN_THREAD_STACK] =
        {"ThreadStack",
         {{"ThreadId", FIELD_U32}, {"Name", FIELD_STRING16}, {"State", FIELD_STRING16}, {"CpuNs", FIELD_U64}}},
    [OWN_MEMORY] = {"Memory",
                    {
                        {"GcHeapBytes", FIELD_U64},
                        {"CodeBytes", FIELD_U64},
                        {"StackBytes", FIELD_U64},
                        {"NativeBytes", FIELD_U64},
                        {"MappedFileBytes", FIELD_U64},
                        {"TmpfsBytes", FIELD_U64},
                        {"PageCacheBytes", FIELD_U64},
                        {"KernelBytes", FIELD_U64},
                        {"OtherProcessBytes", FIELD_U64},
                        {"GcCommittedBytes", FIELD_U64},
                        {"SwappedBytes", FIELD_U64},
                        {"GroupBytes", FIELD_U64},
                    }},
};

void own_deinit(struct own *own)
{
    buffer_deinit(&own->payload);
}

static struct event_type type_of(enum own_event which)
{
    struct event_type type = {.provider = OWN_PROVIDER,
                              .name = layouts[which].name,
                              .id = which,
                              .level = 4,
                              .fields = layouts[which].fields};
    while (type.fields[type.field_count].name)
        type.field_count++;
    return type;
}

static void put_value(struct buffer *out, enum field_type type, union own_value value)
{
    if (type == FIELD_STRING16) {
        AUTO_FREE char *text =
            xstrndup(value.text ? value.text : "", value.text ? strnlen(value.text, LONGEST_TEXT) : 0);
        text_encode_utf16z(out, text);
    } else if (type == FIELD_F64) {
        buffer_put_f64(out, value.number);
    } else {
        buffer_put(out, &value.integer, type == FIELD_U64 ? sizeof(uint64_t) : sizeof(uint32_t));
    }
}

static void put_values(struct buffer *out, enum own_event which, const union own_value *values)
{
    for (const struct event_field *field = layouts[which].fields; field->name; field++)
        put_value(out, field->type, *values++);
}

static struct cursor encode(struct own *own, enum own_event which, const union own_value *values)
{
    if (!own->type_ids[which]) {
        struct event_type type = type_of(which);
        own->type_ids[which] = recorder_define(own->recorder, &type);
    }
    own->payload.size = 0;
    put_values(&own->payload, which, values);
    return cursor_over(own->payload.data, own->payload.size);
}

void own_write(struct own *own, enum own_event which, int64_t time_ns, const union own_value *values)
{
    struct cursor payload = encode(own, which, values);
    if (which == OWN_RECORDING_STARTED)
        recorder_add_ahead(own->recorder, own->type_ids[which], payload);
    else
        recorder_add_payload(own->recorder, own->type_ids[which], time_ns, payload);
}

void own_write_with_stack(struct own *own, enum own_event which, int64_t time_ns, const union own_value *values,
                          struct event_stack *stack)
{
    struct cursor payload = encode(own, which, values);
    struct event event = {
        .stack = stack, .payload = payload.at, .payload_size = (uint32_t)cursor_left(&payload), .thread = OWN_THREAD};
    recorder_add(own->recorder, own->type_ids[which], time_ns, &event);
}

void own_end_copy(struct nettrace_writer *writer, int64_t time_ns)
{
    struct event_type type = type_of(OWN_RECORDING_ENDED);
    struct event_stack no_stack = {0};
    SCOPED(buffer) struct buffer payload = {0};
    put_values(&payload, OWN_RECORDING_ENDED, (const union own_value[]){{.text = "copy"}, {true}, {0}, {0}});
    struct event event = {.stack = &no_stack,
                          .payload = (const uint8_t *)payload.data,
                          .payload_size = (uint32_t)payload.size,
                          .time_ns = time_ns,
                          .thread = OWN_THREAD};
    nettrace_writer_event(writer, nettrace_writer_define(writer, &type), &event);
}
