#include "decode/collections.h"

#include "decode/layouts.h"

enum { SUSPEND_FOR_GC = 1, SUSPEND_FOR_FINAL_MARKING = 6, MECHANISM_COMPACTION = 2, GENERATION_RECORD_FIELDS = 10 };

// gc_reason in the runtime's gc.h.
static const struct {
    const char *name;
    bool induced;
} reasons[] = {
    {"AllocSmall"},
    {"Induced", true},
    {"LowMemory"},
    {"Empty"},
    {"AllocLarge"},
    {"OutOfSpaceSOH"},
    {"OutOfSpaceLOH"},
    {"InducedNotForced", true},
    {"Internal"},
    {"InducedLowMemory"},
    {"InducedCompacting", true},
    {"LowMemoryHost"},
    {"PMFullGC"},
    {"LowMemoryHostBlocking"},
    {"BgcTuningSOH"},
    {"BgcTuningLOH"},
    {"BgcStepping"},
    {"InducedAggressive", true},
};

// The sampler suspends the runtime too, at every tick. Those suspensions have another reason, and are not these.
struct suspension {
    bool active, is_final_marking;
    uint64_t thread;
    int64_t begin_ns, end_ns;
    size_t first_started; // the collections from this index on began within it
};

struct decoder {
    struct collections result;
    struct trace *trace;
    struct suspension suspension;
    size_t blocking, background; // those in progress: index + 1, or 0
    size_t last_ended;           // likewise. Its sizes come after its end
    size_t last_background;      // likewise
    uint64_t background_thread;
    bool has_trigger;
    uint64_t trigger_thread;
    uint32_t trigger_stack;
};

static struct collection *numbered(const struct decoder *decoder, size_t number)
{
    return number ? &decoder->result.all.items[number - 1] : NULL;
}

// Whose history this is. A background collection on a server tells it after its end, when the next may have begun.
static struct collection *history_owner(const struct decoder *decoder, const struct event *event)
{
    if (!decoder->background && decoder->last_background && event->thread == decoder->background_thread)
        return numbered(decoder, decoder->last_background);
    return numbered(decoder, decoder->blocking ? decoder->blocking : decoder->background);
}

static void on_suspend_begin(struct decoder *decoder, const struct event *event, struct cursor *c)
{
    uint32_t reason = cursor_u16(c);
    if (reason == SUSPEND_FOR_GC || reason == SUSPEND_FOR_FINAL_MARKING)
        decoder->suspension = (struct suspension){true,           reason == SUSPEND_FOR_FINAL_MARKING,
                                                  event->thread,  event->time_ns,
                                                  event->time_ns, decoder->result.all.count};
}

static bool is_suspender(const struct decoder *decoder, const struct event *event)
{
    return decoder->suspension.active && decoder->suspension.thread == event->thread;
}

static void on_start(struct decoder *decoder, const struct event *event, struct cursor *c)
{
    const struct suspension *suspension = &decoder->suspension;
    struct collection gc = {.start_ns = event->time_ns, .pause_start_ns = event->time_ns};
    gc.number = cursor_u32(c);
    gc.generation = cursor_u32(c);
    gc.reason = cursor_u32(c);
    uint32_t kind = cursor_u32(c);
    // Without a suspension, the trace began within this collection, and its pause is not known.
    if (c->overrun || !suspension->active || gc.generation > GENERATION_2 || kind > COLLECTION_FOREGROUND) {
        decoder->has_trigger = false;
        return;
    }
    gc.kind = (enum collection_kind)kind;
    if (decoder->result.all.count == suspension->first_started) {
        gc.pause_start_ns = suspension->begin_ns;
        gc.pause_ns = gc.suspend_ns = suspension->end_ns - suspension->begin_ns;
    }
    if (decoder->has_trigger) {
        gc.trigger_stack = decoder->trigger_stack;
        // A server collector with one heap differs only in that it runs on a thread of its own.
        decoder->result.is_server |= decoder->trigger_thread != event->thread && !decoder->trace->lost_events;
    } else if (decoder->result.all.count > suspension->first_started) {
        gc.trigger_stack = decoder->result.all.items[suspension->first_started].trigger_stack;
    }
    decoder->has_trigger = false;
    *array_push(&decoder->result.all) = gc;
    *(gc.kind == COLLECTION_BACKGROUND ? &decoder->background : &decoder->blocking) = decoder->result.all.count;
}

static void on_end(struct decoder *decoder, const struct event *event, struct cursor *c)
{
    uint32_t number = cursor_u32(c);
    size_t *running[] = {&decoder->blocking, &decoder->background};
    decoder->last_ended = 0;
    for (size_t i = 0; i < COUNT_OF(running); i++) {
        struct collection *gc = numbered(decoder, *running[i]);
        if (gc && gc->number == number) {
            gc->duration_ns = event->time_ns - gc->start_ns;
            decoder->last_ended = *running[i];
            *running[i] = 0;
            if (gc->kind == COLLECTION_BACKGROUND && gc->has_resumed) {
                decoder->last_background = decoder->last_ended;
                decoder->background_thread = event->thread;
            }
        }
    }
}

static void on_restart_end(struct decoder *decoder, const struct event *event)
{
    const struct suspension *suspension = &decoder->suspension;
    size_t count = decoder->result.all.count;
    for (size_t i = suspension->first_started; i < count; i++) {
        struct collection *gc = &decoder->result.all.items[i];
        gc->has_resumed = true;
        if (i + 1 == count)
            gc->pause_ns = event->time_ns - gc->pause_start_ns;
        else if (gc->kind != COLLECTION_BACKGROUND) // it gave way to a full collection without a restart
            gc->pause_ns = gc[1].pause_start_ns - gc->pause_start_ns;
    }
    struct collection *background = numbered(decoder, decoder->background);
    if (background && suspension->is_final_marking && count == suspension->first_started) {
        background->final_pause_start_ns = suspension->begin_ns;
        background->final_pause_ns = event->time_ns - suspension->begin_ns;
        background->pause_ns += event->time_ns - suspension->begin_ns;
        background->suspend_ns += suspension->end_ns - suspension->begin_ns;
    }
    decoder->suspension.active = false;
}

static void on_heap_stats(struct decoder *decoder, const struct event *event, struct cursor *c)
{
    struct collection *gc = numbered(decoder, decoder->last_ended);
    if (!gc || gc->has_sizes)
        return;
    for (int generation = 0; generation < GENERATION_COUNT; generation++) {
        if (generation == GENERATION_PINNED) { // came with version 2, behind the other fields
            cursor_skip(c, 16);                // finalization
            gc->pinned_objects = cursor_u32(c);
            if (event->type->version < 2)
                break;
            cursor_skip(c, 10); // SinkBlockCount, GCHandleCount, ClrInstanceID
        }
        gc->after[generation] = cursor_u64(c);
        gc->promoted += cursor_u64(c);
    }
    gc->has_sizes = !c->overrun;
}

static void on_per_heap_history(struct decoder *decoder, const struct event *event, struct cursor *c)
{
    struct collection *gc = history_owner(decoder, event);
    size_t pointer_size = event->type->pointer_size;
    cursor_skip(c, 2 + 7 * pointer_size + 6 * sizeof(uint32_t));
    uint32_t count = cursor_u32(c);
    if (!gc || event->type->version < 3 || count > cursor_left(c) / (GENERATION_RECORD_FIELDS * pointer_size))
        return;
    for (uint32_t generation = 0; generation < MIN_OF(count, GENERATION_COUNT); generation++) {
        gc->before[generation] += cursor_pointer(c, (unsigned)pointer_size);
        cursor_skip(c, (GENERATION_RECORD_FIELDS - 1) * pointer_size);
        gc->has_before = true;
    }
}

static void on_global_heap_history(struct decoder *decoder, const struct event *event, struct cursor *c)
{
    cursor_skip(c, 8); // FinalYoungestDesired
    uint32_t heaps = cursor_u32(c);
    cursor_skip(c, 12); // CondemnedGeneration, Gen0ReductionCount, Reason
    uint32_t mechanisms = cursor_u32(c);
    decoder->result.heaps = MAX_OF(decoder->result.heaps, heaps);
    decoder->result.is_server |= heaps > 1;
    struct collection *gc = history_owner(decoder, event);
    if (gc)
        gc->compacted = mechanisms & MECHANISM_COMPACTION;
}

static void on_event(void *context, const struct event *event)
{
    struct decoder *decoder = context;
    struct cursor c = event_payload(event);
    switch (event->type->known) {
    case EVENT_GC_TRIGGERED:
        decoder->has_trigger = true;
        decoder->trigger_thread = event->thread;
        decoder->trigger_stack = trace_stack(decoder->trace, event);
        break;
    case EVENT_SUSPEND_BEGIN:
        on_suspend_begin(decoder, event, &c);
        break;
    case EVENT_SUSPEND_END:
        if (is_suspender(decoder, event))
            decoder->suspension.end_ns = event->time_ns;
        break;
    case EVENT_GC_START:
        on_start(decoder, event, &c);
        break;
    case EVENT_GLOBAL_HEAP_HISTORY:
        on_global_heap_history(decoder, event, &c);
        break;
    case EVENT_PER_HEAP_HISTORY:
        on_per_heap_history(decoder, event, &c);
        break;
    case EVENT_GC_END:
        on_end(decoder, event, &c);
        break;
    case EVENT_HEAP_STATS:
        on_heap_stats(decoder, event, &c);
        break;
    default: // EVENT_RESTART_END
        if (is_suspender(decoder, event))
            on_restart_end(decoder, event);
        break;
    }
}

static bool wants(void *context, const struct event_type *type)
{
    static const uint32_t wanted[] = {EVENT_GC_TRIGGERED, EVENT_SUSPEND_BEGIN,       EVENT_SUSPEND_END,
                                      EVENT_GC_START,     EVENT_GLOBAL_HEAP_HISTORY, EVENT_PER_HEAP_HISTORY,
                                      EVENT_GC_END,       EVENT_HEAP_STATS,          EVENT_RESTART_END};
    (void)context;
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (type->known == wanted[i])
            return true;
    return false;
}

static void finish(void *context)
{
    struct decoder *decoder = context;
    struct collections *result = &decoder->result;
    size_t kept = 0;
    array_each (gc, &result->all)
        if (selection_holds(&decoder->trace->selection, gc->start_ns))
            *(gc->has_sizes && gc->has_resumed ? &result->all.items[kept++] : array_push(&result->unfinished)) = *gc;
    result->all.count = kept;
}

static void forget_process(void *context)
{
    struct decoder *decoder = context;
    *decoder = (struct decoder){decoder->result, decoder->trace};
}

static void destroy(void *context)
{
    struct decoder *decoder = context;
    array_deinit(&decoder->result.all);
    array_deinit(&decoder->result.unfinished);
    free(decoder);
}

const struct collections *collections_listen(struct trace *trace)
{
    struct decoder *decoder = NEW(struct decoder);
    decoder->trace = trace;
    trace_listen(trace, &(struct listener){decoder, wants, on_event, finish, destroy, .boundary = forget_process,
                                           .ordered = true});
    return &decoder->result;
}

const char *collection_reason(const struct collection *collection)
{
    return collection->reason < COUNT_OF(reasons) ? reasons[collection->reason].name : "Unknown";
}

const char *collection_kind_name(const struct collection *collection)
{
    static const char *const names[] = {"blocking", "background", "foreground"};
    return names[collection->kind];
}

bool collection_is_induced(const struct collection *collection)
{
    return collection->reason < COUNT_OF(reasons) && reasons[collection->reason].induced;
}

uint64_t generations_total(const uint64_t sizes[GENERATION_COUNT])
{
    uint64_t total = 0;
    for (int generation = 0; generation < GENERATION_COUNT; generation++)
        total += sizes[generation];
    return total;
}
