#include "decode/compilations.h"

#include "base/units.h"
#include "decode/layouts.h"

enum { MAX_NESTING = 8, TIER_SHIFT = 7, FLAG_DYNAMIC = 1 };

// By bits 7 to 9 of MethodFlags: OptimizationTier in the runtime's event manifest.
static const struct {
    const char *name;
    bool may_be_background;
} tiers[] = {{"unknown"},
             {"unoptimised"},
             {"optimised"},
             {"tier 0"},
             {"tier 1", true},
             {"tier 1, on-stack"},
             {"tier 0, instrumented", true},
             {"tier 1, instrumented", true}};

struct compilation {
    uint64_t method_id;
    int64_t start_ns, nested_ns;
    uint32_t stack; // of the code that needs it
};

struct compiling_thread {
    struct compilation open[MAX_NESTING];
    size_t depth;
};

struct compilations {
    struct trace *trace;
    struct sample_sink sink;
    bool by_caller;
    ARRAY(struct compiling_thread) threads;
    struct map thread_numbers; // id -> index + 1
};

// A compilation that failed has no end, and is dropped when an outer one ends or the nesting overflows.
static void on_compiled(struct compilations *compilations, struct compiling_thread *thread, const struct event *event)
{
    struct cursor c = event_payload(event);
    uint64_t method_id = cursor_u64(&c);
    cursor_skip(&c, 8); // ModuleID
    uint64_t address = cursor_u64(&c);
    cursor_skip(&c, 8); // MethodSize, MethodToken
    uint32_t flags = cursor_u32(&c);
    size_t tier = flags >> TIER_SHIFT & (COUNT_OF(tiers) - 1), depth = thread->depth;
    while (depth && thread->open[depth - 1].method_id != method_id)
        depth--;
    if (!depth || c.overrun)
        return;
    struct compilation done = thread->open[thread->depth = depth - 1];
    int64_t duration_ns = MAX_OF(event->time_ns - done.start_ns, 0);
    if (thread->depth)
        thread->open[thread->depth - 1].nested_ns += MIN_OF(duration_ns, 1000 * NS_PER_SECOND);

    struct trace *trace = compilations->trace;
    struct sample sample = {
        .stack = stack_table_push(&trace->stacks, 0, code_map_locate(trace->code, address, event->time_ns)),
        .label = interner_add_text(compilations->sink.labels, tiers[tier].name),
        .kind = tiers[tier].may_be_background && !done.stack ? COMPILED_IN_BACKGROUND : 0,
        .thread = event->thread,
        .time_ns = done.start_ns,
        .duration_ns = duration_ns,
        .weight = ns_to_ms(MAX_OF(duration_ns - done.nested_ns, 0)),
        .count = 1};
    if (compilations->by_caller && sample.kind == COMPILED_IN_BACKGROUND)
        return;
    if (compilations->by_caller) {
        sample.stack = done.stack;
        sample.label = 0;
        sample.kind = flags & FLAG_DYNAMIC ? COMPILED_DYNAMIC : 0;
    }
    compilations->sink.add(compilations->sink.context, &sample);
}

static void on_event(void *context, const struct event *event)
{
    struct compilations *compilations = context;
    uint64_t *number = map_at(&compilations->thread_numbers, event->thread);
    if (!*number)
        *number = compilations->threads.count + 1;
    struct compiling_thread *thread = array_at(&compilations->threads, *number - 1);
    if (event->type->known == EVENT_METHOD_LOAD) {
        on_compiled(compilations, thread, event);
        return;
    }
    struct cursor c = event_payload(event);
    thread->depth %= MAX_NESTING;
    thread->open[thread->depth++] =
        (struct compilation){cursor_u64(&c), event->time_ns, .stack = trace_stack(compilations->trace, event)};
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_JITTING_STARTED || type->known == EVENT_METHOD_LOAD;
}

static void forget_process(void *context)
{
    struct compilations *compilations = context;
    compilations->threads.count = 0;
    map_clear(&compilations->thread_numbers);
}

static void destroy(void *context)
{
    struct compilations *compilations = context;
    array_deinit(&compilations->threads);
    map_deinit(&compilations->thread_numbers);
    free(compilations);
}

static void listen_for(struct trace *trace, struct sample_sink sink, bool by_caller)
{
    struct compilations *compilations = NEW(struct compilations);
    *compilations = (struct compilations){trace, sink, by_caller};
    trace_listen(trace,
                 &(struct listener){compilations, wants, on_event, .destroy = destroy, .boundary = forget_process});
}

void compilations_listen(struct trace *trace, struct sample_sink sink)
{
    listen_for(trace, sink, false);
}

void compilations_listen_by_caller(struct trace *trace, struct sample_sink sink)
{
    listen_for(trace, sink, true);
}
