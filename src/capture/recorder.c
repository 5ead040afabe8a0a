#include "capture/recorder.h"

#include "base/units.h"
#include "capture/sorter.h"
#include "formats/nettrace_writer.h"
#include "model/own_events.h"

// A runtime sends what it has ten times a second, so a longer silence means that it has nothing. We wait longer while
// that is cheap, for the sake of a target that is short of CPU.
#define PATIENCE_NS (700 * NS_PER_MS)
#define PATIENCE_WHEN_CROWDED_NS (300 * NS_PER_MS)

enum {
    CROWDED_BYTES = 4 * MIB, // sources that are ahead get paused
    FULL_BYTES = 7 * MIB,    // the oldest events get written, due or not
    WRITE_BYTES = 256 * KIB,
    CONGESTED_BYTES = 512 * KIB,
    TOLERATED_LATENESS_NS = NS_PER_MS,
};

struct recorder {
    struct sink *sink;
    struct nettrace_writer *writer;
    struct sorter sorter;
    struct event_stack no_stack;
    struct source *sources;
    struct recorder_tap tap;
    void (*see_stack)(void *context, const struct event_stack *stack); // or NULL
    void *stack_context;
    int64_t origin_ns, origin_unix_ns;
    int64_t due_ns, tick_ns;
    struct recorder_totals totals;
    bool begun, broken;
    struct error *failure; // until it is returned
};

struct recorder *recorder_create(struct sink *sink)
{
    struct recorder *recorder = NEW(struct recorder);
    recorder->sink = sink;
    recorder->writer = nettrace_writer_create();
    recorder->origin_ns = clock_monotonic_ns();
    recorder->origin_unix_ns = clock_unix_ns();
    return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    sorter_deinit(&recorder->sorter);
    nettrace_writer_destroy(recorder->writer);
    error_destroy(recorder->failure);
    free(recorder);
}

int64_t recorder_origin_ns(const struct recorder *recorder)
{
    return recorder->origin_ns;
}

int64_t recorder_now_ns(const struct recorder *recorder)
{
    return clock_monotonic_ns() - recorder->origin_ns;
}

void recorder_begin(struct recorder *recorder, const struct stream_header *header)
{
    struct stream_header ours = *header;
    ours.start_unix_ns = recorder->origin_unix_ns;
    nettrace_writer_begin(recorder->writer, &ours);
    recorder->begun = true;
}

bool recorder_has_begun(const struct recorder *recorder)
{
    return recorder->begun;
}

void recorder_attach(struct recorder *recorder, struct source *source)
{
    source->next = recorder->sources;
    source->settled_ns = source->heard_ns = recorder_now_ns(recorder);
    recorder->sources = source;
}

void recorder_detach(struct recorder *recorder, struct source *source)
{
    for (struct source **link = &recorder->sources; *link; link = &(*link)->next) {
        if (*link == source) {
            *link = source->next;
            return;
        }
    }
}

void recorder_tap(struct recorder *recorder, struct recorder_tap tap)
{
    recorder->tap = tap;
}

void recorder_show_stacks(struct recorder *recorder, void (*see)(void *context, const struct event_stack *stack),
                          void *context)
{
    recorder->see_stack = see;
    recorder->stack_context = context;
}

uint32_t recorder_define(struct recorder *recorder, const struct event_type *type)
{
    uint32_t type_id = nettrace_writer_define(recorder->writer, type);
    if (recorder->tap.defined)
        recorder->tap.defined(recorder->tap.context, type_id, type);
    return type_id;
}

void recorder_add(struct recorder *recorder, uint32_t type_id, int64_t time_ns, const struct event *event)
{
    if (recorder->see_stack)
        recorder->see_stack(recorder->stack_context, event->stack);
    recorder->totals.events++;
    sorter_add(&recorder->sorter, type_id, time_ns, event);
}

static struct event bare_event(struct event_stack *no_stack, int64_t time_ns, struct cursor payload)
{
    return (struct event){.stack = no_stack,
                          .payload = payload.at,
                          .payload_size = (uint32_t)cursor_left(&payload),
                          .time_ns = time_ns,
                          .thread = OWN_THREAD};
}

void recorder_add_payload(struct recorder *recorder, uint32_t type_id, int64_t time_ns, struct cursor payload)
{
    struct event event = bare_event(&recorder->no_stack, time_ns, payload);
    recorder_add(recorder, type_id, time_ns, &event);
}

// Hands the finished blocks to the sink, once they come to `minimum` bytes.
static inline void pass_on(struct recorder *recorder, struct buffer *blocks, size_t minimum)
{
    if (blocks->size < minimum)
        return;
    if (!recorder->broken)
        recorder->broken = (recorder->failure = recorder->sink->write(recorder->sink, blocks)) != NULL;
    blocks->size = 0;
}

void recorder_add_ahead(struct recorder *recorder, uint32_t type_id, struct cursor payload)
{
    struct event_stack no_stack = {0};
    struct event event = bare_event(&no_stack, 0, payload);
    recorder->totals.events++;
    nettrace_writer_event(recorder->writer, type_id, &event);
    pass_on(recorder, nettrace_writer_output(recorder->writer), WRITE_BYTES);
}

void recorder_add_loss(struct recorder *recorder, uint64_t count)
{
    recorder->totals.lost += count;
    nettrace_writer_lost(recorder->writer, count);
}

static inline void note_time(struct recorder_totals *totals, int64_t time_ns)
{
    if (time_ns >= totals->written_ns) {
        totals->written_ns = time_ns;
    } else if (totals->written_ns - time_ns > TOLERATED_LATENESS_NS) {
        totals->late++;
        totals->latest_ns = MAX_OF(totals->latest_ns, totals->written_ns - time_ns);
    }
}

static void write_until(struct recorder *recorder, int64_t time_ns)
{
    struct sorter *sorter = &recorder->sorter;
    struct buffer *blocks = nettrace_writer_output(recorder->writer);
    uint32_t type_id;
    struct event event;
    while (sorter_take(sorter, sorter->bytes > FULL_BYTES ? INT64_MAX : time_ns, &type_id, &event)) {
        note_time(&recorder->totals, event.time_ns);
        nettrace_writer_event(recorder->writer, type_id, &event);
        if (recorder->tap.written)
            recorder->tap.written(recorder->tap.context, type_id, &event);
        pass_on(recorder, blocks, WRITE_BYTES);
    }
}

static bool is_crowded(const struct recorder *recorder)
{
    return recorder->sorter.bytes > CROWDED_BYTES;
}

bool recorder_is_congested(const struct recorder *recorder)
{
    return recorder->sink->backlog > CONGESTED_BYTES;
}

// The time up to which every source has delivered, or has had its chance.
static int64_t find_due(const struct recorder *recorder, int64_t now_ns)
{
    int64_t idle_ns = now_ns - (is_crowded(recorder) ? PATIENCE_WHEN_CROWDED_NS : PATIENCE_NS), due_ns = now_ns;
    for (const struct source *source = recorder->sources; source; source = source->next) {
        bool idle = !source->paused && source->heard_ns <= idle_ns;
        due_ns = MIN_OF(due_ns, idle ? MAX_OF(source->settled_ns, idle_ns) : source->settled_ns);
    }
    return MAX_OF(due_ns, recorder->due_ns);
}

static void regulate(struct recorder *recorder, int64_t now_ns)
{
    for (struct source *source = recorder->sources; source; source = source->next) {
        bool is_ahead = source->settled_ns > recorder->due_ns;
        bool paused = recorder_is_congested(recorder) || (is_crowded(recorder) && is_ahead);
        if (paused == source->paused)
            continue;
        source->paused = paused;
        source->heard_ns = MAX_OF(source->heard_ns, now_ns - PATIENCE_WHEN_CROWDED_NS + RECORDER_TICK_NS / 2);
        source->set_paused(source->context, paused);
    }
}

static void advance(struct recorder *recorder, int64_t now_ns)
{
    recorder->due_ns = find_due(recorder, now_ns);
    write_until(recorder, recorder->due_ns);
    regulate(recorder, now_ns);
}

// If a tick is overdue, we were held up ourselves, and the silence of the other sources proves nothing.
void recorder_heard(struct recorder *recorder, struct source *source)
{
    source->heard_ns = recorder_now_ns(recorder);
    if (recorder->begun && (is_crowded(recorder) || recorder_is_congested(recorder))) {
        int64_t now_ns = MIN_OF(source->heard_ns, recorder->tick_ns + RECORDER_TICK_NS);
        advance(recorder, now_ns);
    }
}

static struct error *write_out(struct recorder *recorder)
{
    nettrace_writer_flush(recorder->writer);
    pass_on(recorder, nettrace_writer_output(recorder->writer), 1);
    return STEAL(recorder->failure);
}

struct error *recorder_tick(struct recorder *recorder)
{
    if (!recorder->begun)
        return NULL;
    recorder->tick_ns = recorder_now_ns(recorder);
    advance(recorder, recorder->tick_ns);
    return write_out(recorder);
}

struct error *recorder_flush(struct recorder *recorder)
{
    if (!recorder->begun)
        return NULL;
    write_until(recorder, INT64_MAX);
    return write_out(recorder);
}

struct recorder_totals recorder_totals(const struct recorder *recorder)
{
    return recorder->totals;
}
