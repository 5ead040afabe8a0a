#include "decode/startup.h"

#include "base/text.h"
#include "base/units.h"
#include "decode/compilations.h"
#include "decode/layouts.h"
#include "decode/thread_samples.h"
#include "model/framework.h"
#include "model/payload.h"

enum { MOST_KEPT = 200000, MAX_OPEN_LOADS = 256 };

struct decoder {
    struct startup result;
    const struct trace *trace;
    struct sample_list open_loads; // a thread's innermost is its last
};

// A trace of a process that was running already has no start-up, and may be long.
static void keep(struct decoder *decoder, struct sample_list *list, const struct sample *sample)
{
    if (sample->time_ns >= decoder->result.request_ns || decoder->trace->source_count > 1)
        return;
    decoder->result.is_cut |= list->count == MOST_KEPT;
    if (list->count < MOST_KEPT)
        *array_push(list) = *sample;
}

static void keep_compilation(void *context, const struct sample *sample)
{
    keep(context, &((struct decoder *)context)->result.compilations, sample);
}

static void keep_thread_sample(void *context, const struct sample *sample)
{
    keep(context, &((struct decoder *)context)->result.thread_samples, sample);
}

static void on_load_start(struct decoder *decoder, const struct event *event)
{
    SCOPED(buffer) struct buffer name = {0};
    payload_text(event, "AssemblyName", &name);
    uint32_t label = interner_add(&decoder->result.labels, buffer_text(&name), strcspn(buffer_text(&name), ","));
    if (decoder->open_loads.count < MAX_OPEN_LOADS)
        *array_push(&decoder->open_loads) =
            (struct sample){.label = label, .thread = event->thread, .time_ns = event->time_ns, .count = 1};
}

static void on_load_stop(struct decoder *decoder, const struct event *event)
{
    struct sample_list *open = &decoder->open_loads;
    for (size_t i = open->count; i--;) {
        struct sample load = open->items[i];
        if (load.thread != event->thread)
            continue;
        load.duration_ns = MAX_OF(event->time_ns - load.time_ns, 0);
        load.weight = ns_to_ms(load.duration_ns);
        keep(decoder, &decoder->result.loads, &load);
        memmove(&open->items[i], &open->items[i + 1], (--open->count - i) * sizeof load);
        return;
    }
}

// The core library is loaded before anything else, so a recording that has that load was there from the start.
static void on_module(struct startup *startup, const struct event *event)
{
    SCOPED(buffer) struct buffer path = {0};
    payload_text(event, "ModuleILPath", &path);
    const char *file = text_basename(buffer_text(&path));
    if (text_equal(file, "System.Private.CoreLib.dll"))
        startup->resumed_ns = MIN_OF(startup->resumed_ns, event->time_ns);
    else if (startup->resumed_ns != STARTUP_NEVER && method_is_users((struct method){METHOD_MANAGED, file, ""}))
        startup->app_ns = MIN_OF(startup->app_ns, event->time_ns);
}

static void on_event(void *context, const struct event *event)
{
    struct decoder *decoder = context;
    struct startup *startup = &decoder->result;
    const char *name = event->type->name;
    if (decoder->trace->source_count > 1)
        return;
    if (event->type->known == EVENT_ASSEMBLY_LOAD_START)
        on_load_start(decoder, event);
    else if (event->type->known == EVENT_ASSEMBLY_LOAD_STOP)
        on_load_stop(decoder, event);
    else if (event->type->known == EVENT_MODULE_LOAD)
        on_module(startup, event);
    else if (text_equal(name, "RequestStart"))
        startup->request_ns = MIN_OF(startup->request_ns, event->time_ns);
    else if (text_equal(name, "RequestStop"))
        startup->response_ns = MIN_OF(startup->response_ns, event->time_ns);
    else if (text_equal(name, "ServerReady") || text_equal(name, "HostStart"))
        startup->listening_ns = event->time_ns; // the later of the two
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_ASSEMBLY_LOAD_START || type->known == EVENT_ASSEMBLY_LOAD_STOP ||
           type->known == EVENT_MODULE_LOAD || text_equal(type->provider, HOSTING_PROVIDER);
}

static void destroy(void *context)
{
    struct decoder *decoder = context;
    array_deinit(&decoder->result.compilations);
    array_deinit(&decoder->result.loads);
    array_deinit(&decoder->result.thread_samples);
    interner_deinit(&decoder->result.labels);
    array_deinit(&decoder->open_loads);
    free(decoder);
}

const struct startup *startup_listen(struct trace *trace)
{
    struct decoder *decoder = NEW(struct decoder);
    *decoder = (struct decoder){{STARTUP_NEVER, STARTUP_NEVER, STARTUP_NEVER, STARTUP_NEVER, STARTUP_NEVER}, trace};
    trace_listen(trace, &(struct listener){decoder, wants, on_event, .destroy = destroy});
    compilations_listen(trace, (struct sample_sink){decoder, keep_compilation, &decoder->result.labels});
    thread_samples_listen(trace, (struct sample_sink){decoder, keep_thread_sample});
    return &decoder->result;
}
