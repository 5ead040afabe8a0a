#include "decode/universal_samples.h"

#include "base/units.h"
#include "decode/cpu_samples.h"
#include "decode/layouts.h"

enum { MOST_PERIODS = 1 << 20 }; // in one sample: more is damage

struct universal_samples {
    struct trace *trace;
    struct sample_sink sink;
};

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_UNIVERSAL_CPU;
}

// The payload counts periods of the timer. Process 0 is the kernel's idle task.
static void on_sample(void *context, const struct event *event)
{
    struct universal_samples *samples = context;
    struct trace *trace = samples->trace;
    struct cursor payload = event_payload(event);
    uint64_t periods = cursor_varint(&payload);
    if (payload.overrun || periods > MOST_PERIODS || !event->process)
        return;
    int64_t duration_ns = (int64_t)periods * (trace->sample_period_ns ? trace->sample_period_ns : NS_PER_MS);
    samples->sink.add(samples->sink.context, &(struct sample){.stack = trace_stack(trace, event),
                                                              .kind = CPU_FROM_KERNEL,
                                                              .thread = event->thread,
                                                              .time_ns = event->time_ns,
                                                              .duration_ns = duration_ns,
                                                              .weight = ns_to_ms(duration_ns),
                                                              .count = 1});
}

void universal_samples_listen(struct trace *trace, struct sample_sink sink)
{
    struct universal_samples *samples = NEW(struct universal_samples);
    *samples = (struct universal_samples){trace, sink};
    trace_listen(trace, &(struct listener){samples, wants, on_sample, .destroy = free, .any_process = true});
}
