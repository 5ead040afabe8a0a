#include "decode/cpu_samples.h"

#include "base/text.h"
#include "base/units.h"
#include "decode/keywords.h"
#include "decode/layouts.h"
#include "decode/runtime_threads.h"
#include "decode/thread_samples.h"
#include "decode/universal_samples.h"

#define LONGEST_SAMPLE_NS (UINT64_C(1) << 50) // 13 days: anything longer is damage

struct cpu_samples {
    struct trace *trace;
    struct sample_sink sink;
    bool has_begun;
    enum cpu_source source; // once it has
    bool in_pause;          // for the GC
    uint64_t pausing_thread;
};

static const char *const source_names[] = {
    [CPU_FROM_KERNEL] = "kernel",
    [CPU_FROM_ACCOUNTS] = "weighted",
    [CPU_FROM_BURSTS] = "estimated",
    [CPU_FROM_THREAD_SAMPLES] = "estimated",
};

enum cpu_source cpu_samples_source(const struct trace *trace)
{
    enum cpu_source source = CPU_FROM_KERNEL;
    if (trace->processes.are_named && trace_count(trace, EVENT_UNIVERSAL_CPU))
        return source;
    const char *sampler = trace->recording.has_begun ? trace->recording.sampler : "";
    while (source < CPU_FROM_THREAD_SAMPLES && !text_equal(sampler, source_names[source]))
        source++;
    return source;
}

const char *cpu_source_name(enum cpu_source source)
{
    return source_names[source];
}

// The recorder has left only such addresses as lie in the runtime's executable memory. So if every method there has its
// name, the rest are stubs.
static void label_stubs(struct trace *trace)
{
    bool has_all_names =
        !trace->lost_events && !recording_lacks_symbols(&trace->recording) &&
        recording_covers(&trace->recording, RUNTIME_PROVIDER, KEYWORD_PRECOMPILED, LEVEL_VERBOSE) == COVERAGE_ON;
    code_map_name_the_rest(trace->code, has_all_names ? OWN_FRAME_STUB : UNNAMED_METHOD);
}

static enum cpu_source source_of(struct cpu_samples *samples)
{
    if (!samples->has_begun) {
        samples->has_begun = true;
        samples->source = cpu_samples_source(samples->trace);
        if (samples->source == CPU_FROM_KERNEL)
            label_stubs(samples->trace);
    }
    return samples->source;
}

static bool is_all_native(const struct event_stack *stack)
{
    for (uint32_t i = 0; i < stack->depth; i++)
        if (!address_is_own_frame(stack->frames[i]))
            return false;
    return true;
}

// The runtime ships without symbols, so the stack does not say.
static bool is_collecting(const struct cpu_samples *samples, const struct event *event, bool was_seen)
{
    const char *name = recording_thread_name(&samples->trace->recording, event->thread);
    if (runtime_thread_role(name) == THREAD_GC)
        return true;
    if (!samples->in_pause || !was_seen)
        return false;
    // A new thread's name comes within a second, and .NET Core 3.1 gives none.
    bool may_be_helper = !name || !text_starts_with(name, ".NET ");
    return event->thread == samples->pausing_thread || (may_be_helper && is_all_native(event->stack));
}

static void add_sample(struct cpu_samples *samples, const struct event *event)
{
    struct trace *trace = samples->trace;
    struct cursor payload = event_payload(event);
    uint64_t cpu_ns = cursor_u64(&payload);
    struct sample sample = {.stack = trace_stack(trace, event), .thread = event->thread, .time_ns = event->time_ns};
    sample.count = cursor_u32(&payload);
    sample.shift_ns = (int64_t)cursor_u64(&payload);
    if (payload.overrun || cpu_ns > LONGEST_SAMPLE_NS ||
        (uint64_t)sample.shift_ns + LONGEST_SAMPLE_NS > 2 * LONGEST_SAMPLE_NS)
        return;
    sample.kind = source_of(samples);
    sample.duration_ns = (int64_t)cpu_ns;
    sample.weight = ns_to_ms(sample.duration_ns);
    if (sample.kind == CPU_FROM_KERNEL && is_collecting(samples, event, sample.count))
        sample.stack =
            stack_table_push(&trace->stacks, sample.stack, code_map_locate_method(trace->code, OWN_FRAME_GC));
    samples->sink.add(samples->sink.context, &sample);
}

static void on_event(void *context, const struct event *event)
{
    struct cpu_samples *samples = context;
    if (event->type->known == EVENT_CPU_SAMPLE) {
        add_sample(samples, event);
    } else if (event->type->known == EVENT_SUSPEND_BEGIN && suspension_is_for_gc(event)) {
        samples->in_pause = true;
        samples->pausing_thread = event->thread;
    } else if (event->type->known == EVENT_RESTART_END && event->thread == samples->pausing_thread) {
        samples->in_pause = false;
    }
}

// Such a trace names no threads, so only the one that paused the others is known to collect.
static void on_universal_sample(void *context, const struct sample *given)
{
    struct cpu_samples *samples = context;
    struct trace *trace = samples->trace;
    struct sample sample = *given;
    if (samples->in_pause && sample.thread == samples->pausing_thread)
        sample.stack =
            stack_table_push(&trace->stacks, sample.stack, code_map_locate_method(trace->code, OWN_FRAME_GC));
    samples->sink.add(samples->sink.context, &sample);
}

static void on_thread_sample(void *context, const struct sample *sample)
{
    struct cpu_samples *samples = context;
    if (source_of(samples) == CPU_FROM_THREAD_SAMPLES)
        samples->sink.add(samples->sink.context, sample);
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_CPU_SAMPLE || type->known == EVENT_SUSPEND_BEGIN || type->known == EVENT_RESTART_END;
}

static void finish(void *context)
{
    struct cpu_samples *samples = context;
    if (source_of(samples) == CPU_FROM_KERNEL)
        label_stubs(samples->trace);
}

static void forget_recording(void *context)
{
    struct cpu_samples *samples = context;
    *samples = (struct cpu_samples){samples->trace, samples->sink};
}

static void listen_for_ours(struct cpu_samples *samples)
{
    universal_samples_listen(samples->trace, (struct sample_sink){samples, on_universal_sample});
    trace_listen(samples->trace,
                 &(struct listener){samples, wants, on_event, finish, free, .boundary = forget_recording});
}

static struct cpu_samples *create(struct trace *trace, struct sample_sink sink)
{
    struct cpu_samples *samples = NEW(struct cpu_samples);
    *samples = (struct cpu_samples){trace, sink};
    return samples;
}

void cpu_samples_listen(struct trace *trace, struct sample_sink sink)
{
    struct cpu_samples *samples = create(trace, sink);
    // These come first, so that at a boundary their last samples are still taken for the old recording's.
    thread_samples_listen(trace, (struct sample_sink){samples, on_thread_sample, sink.labels, sink.activities});
    listen_for_ours(samples);
}

void cpu_samples_listen_to_ours(struct trace *trace, struct sample_sink sink)
{
    listen_for_ours(create(trace, sink));
}
