#include "decode/imported.h"

#include <math.h>

#include "base/text.h"
#include "decode/layouts.h"
#include "decode/thread_samples.h"

#define LATEST_MS 1e11 // three years: times beyond it are not times

struct imported_payload {
    double weight;
    int64_t duration_ns;
    uint64_t kind;
};

static const struct event_field payload_fields[] = {
    {"Weight", FIELD_F64}, {"DurationNs", FIELD_I64}, {"Kind", FIELD_U64}};

// What one of the import's stacks is in the trace.
struct translated {
    uint32_t stack, kind;
};

struct translator {
    struct trace *trace;
    const struct import *import;
    bool is_ours, is_dotnet_trace;
    uint32_t *locations; // by frame; 0 for a pseudo-frame
    struct translated *stacks;
};

static void translator_deinit(struct translator *translator)
{
    free(translator->locations);
    free(translator->stacks);
}

static bool is_pseudo_frame(const char *name)
{
    static const char *const prefixes[] = {"Process64 ", "Process32 ", "Process ", "Thread (", "Activity "};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return text_equal(name, "(Non-Activities)") || text_equal(name, "(Activities)") || text_equal(name, "Threads") ||
           text_equal(name, "CPU_TIME") || text_equal(name, "UNMANAGED_CODE_TIME");
}

// The dot between a type and its method: the last outside brackets, or the one before it in `Type..ctor`.
static char *find_member_dot(char *name)
{
    char *dot = NULL;
    int depth = 0;
    for (char *at = name; *at; at++) {
        depth += (*at == '[' || *at == '<') - (*at == ']' || *at == '>');
        if (*at == '.' && !depth && !(at > name && at[-1] == '.'))
            dot = at;
    }
    return dot;
}

static uint32_t locate(struct code_map *code, const char *frame)
{
    if (text_equal(frame, "?!?"))
        return code_map_locate_method(code, UNNAMED_METHOD);
    if (text_equal(frame, "BROKEN") || (frame[0] == '[' && text_ends_with(frame, "]")))
        return code_map_locate_method(code, MARKER_METHOD(frame[0] == '[' ? frame : MARKER_CUT));
    const char *bang = strchr(frame, '!'), *parameters = bang ? strchr(bang, '(') : NULL;
    if (!parameters)
        return code_map_locate_method(code, PLAIN_METHOD(frame));
    AUTO_FREE char *module = xstrndup(frame, (size_t)(bang - frame));
    AUTO_FREE char *name = xstrndup(bang + 1, (size_t)(parameters - bang - 1));
    char *dot = find_member_dot(name);
    if (dot)
        *dot = '\0';
    return code_map_locate_method(
        code, (struct method){METHOD_MANAGED, module, dot ? name : "", dot ? dot + 1 : name, parameters});
}

static const char *frame_name(const struct import *import, uint32_t frame)
{
    return frame < import->frames.count ? interner_text(&import->names, import->frames.items[frame]) : "?!?";
}

static void translate(struct translator *translator)
{
    const struct import *import = translator->import;
    struct trace *trace = translator->trace;
    translator->locations = xcalloc(import->frames.count + 1, sizeof *translator->locations);
    for (uint32_t frame = 0; frame <= import->frames.count; frame++)
        if (!translator->is_dotnet_trace || !is_pseudo_frame(frame_name(import, frame)))
            translator->locations[frame] = locate(trace->code, frame_name(import, frame));

    translator->stacks = xcalloc(stack_table_limit(&import->stacks), sizeof *translator->stacks);
    for (uint32_t stack = 1; stack < stack_table_limit(&import->stacks); stack++) {
        struct stack_node node = stack_table_node(&import->stacks, stack);
        uint32_t location = translator->locations[MIN_OF(node.frame, import->frames.count)];
        struct translated *result = &translator->stacks[stack];
        result->stack = translator->stacks[node.caller].stack;
        if (location)
            result->stack = stack_table_push(&trace->stacks, result->stack, location);
        else if (text_equal(frame_name(import, node.frame), "CPU_TIME"))
            result->kind = SAMPLE_WAS_MANAGED;
        else if (translator->is_ours && text_equal(frame_name(import, node.frame), "UNMANAGED_CODE_TIME"))
            result->kind = SAMPLE_WAITING;
    }
}

static int64_t to_ns(double ms)
{
    return llround(MIN_OF(MAX_OF(ms, 0), LATEST_MS) * 1e6);
}

// Some profilers count from the epoch.
static double first_time(struct import *import)
{
    double first = INFINITY;
    SCOPED(spool_reader) struct spool_reader reader = {.spool = &import->samples};
    for (struct imported_sample sample; import_next(&reader, &sample);)
        first = MIN_OF(first, sample.start * import->threads.items[sample.thread].scale);
    return first;
}

static void feed_samples(const struct translator *translator, struct import *import, const struct event_type *type)
{
    struct trace *trace = translator->trace;
    struct event_sink sink = trace_sink(trace);
    int64_t origin_ns = trace->end_ns;
    double first_ms = translator->is_dotnet_trace ? 0 : first_time(import);
    SCOPED(spool_reader) struct spool_reader reader = {.spool = &import->samples};
    for (struct imported_sample sample; import_next(&reader, &sample);) {
        const struct imported_thread *thread = &import->threads.items[sample.thread];
        struct translated translated = translator->stacks[sample.stack];
        if (thread->scale == 0 || (!translated.stack && !translated.kind))
            continue;
        struct imported_payload payload = {sample.weight * thread->scale, .kind = translated.kind};
        payload.duration_ns = import->is_timed ? to_ns(payload.weight) : 0;
        struct event_stack stack = {.memo = translated.stack};
        struct event event = {type,          &stack, (const uint8_t *)&payload, sizeof payload, .thread = thread->id,
                              .sorted = true};
        event.time_ns = origin_ns + (import->is_timed ? to_ns(sample.start * thread->scale - first_ms) : 0);
        sink.event(trace, &event);
        trace->end_ns = MAX_OF(trace->end_ns, event.time_ns + payload.duration_ns);
    }
}

struct error *imported_feed(struct trace *trace, struct import *import)
{
    const char *exporter = interner_text(&import->names, import->exporter);
    SCOPED(translator)
    struct translator translator = {trace, import, .is_ours = text_starts_with(exporter, "clrlens@")};
    translator.is_dotnet_trace = translator.is_ours || text_starts_with(exporter, "Microsoft.Diagnostics.Tracing");
    translate(&translator);

    struct event_type *type = ARENA_NEW(&trace->arena, struct event_type, 1);
    *type = (struct event_type){.provider = IMPORT_PROVIDER,
                                .name = "Sample",
                                .id = import->unit == UNIT_BYTES,
                                .fields = payload_fields,
                                .field_count = COUNT_OF(payload_fields)};
    trace_sink(trace).type(trace, type);
    trace->imported =
        (struct imported_facts){import->format, import->unit, !translator.is_dotnet_trace, !import->is_timed};
    array_each (thread, &import->threads)
        if (thread->name && !translator.is_dotnet_trace)
            recording_name_thread(&trace->recording, thread->id, interner_text(&import->names, thread->name));
    feed_samples(&translator, import, type);
    return spool_check(&import->samples);
}

struct imported_listener {
    struct sample_sink sink;
    uint32_t known;
};

static bool wants(void *context, const struct event_type *type)
{
    return type->known == ((struct imported_listener *)context)->known && type->fields == payload_fields;
}

static void on_sample(void *context, const struct event *event)
{
    const struct imported_listener *listener = context;
    struct imported_payload payload;
    memcpy(&payload, event->payload, sizeof payload);
    // A weight without a unit is a number of samples. Time is taken to have been sampled each millisecond.
    double count = listener->known == EVENT_IMPORTED_BYTES ? 1 : MAX_OF(round(payload.weight), 1);
    struct sample sample = {.stack = event->stack->memo,
                            .kind = (uint32_t)payload.kind,
                            .thread = event->thread,
                            .time_ns = event->time_ns,
                            .duration_ns = payload.duration_ns,
                            .weight = payload.weight,
                            .count = (uint64_t)MIN_OF(count, 1e15)};
    if (listener->known == EVENT_IMPORTED_BYTES)
        sample.label = interner_add_text(listener->sink.labels, "[unnamed type]");
    listener->sink.add(listener->sink.context, &sample);
}

static void listen_for(struct trace *trace, struct sample_sink sink, uint32_t known)
{
    struct imported_listener *listener = NEW(struct imported_listener);
    *listener = (struct imported_listener){sink, known};
    trace_listen(trace, &(struct listener){listener, wants, on_sample, .destroy = free});
}

void imported_listen_for_time(struct trace *trace, struct sample_sink sink)
{
    listen_for(trace, sink, EVENT_IMPORTED_TIME);
}

void imported_listen_for_bytes(struct trace *trace, struct sample_sink sink)
{
    listen_for(trace, sink, EVENT_IMPORTED_BYTES);
}
