#include "decode/awaits.h"

#include "base/text.h"
#include "base/units.h"
#include "decode/layouts.h"
#include "model/payload.h"

enum { BEHAVIOUR_ASYNCHRONOUS = 2, MOST_OPEN = 100000 };

struct awaits {
    struct trace *trace;
    struct sample_sink sink;
    ARRAY(struct sample) open; // with free places, whose count is 0
    ARRAY(size_t) free_places;
    struct map numbers; // the awaited task -> index + 1
};

static void end_await(struct awaits *awaits, struct sample *await, int64_t end_ns)
{
    await->duration_ns = MAX_OF(end_ns - await->time_ns, 0);
    await->weight = ns_to_ms(await->duration_ns);
    awaits->sink.add(awaits->sink.context, await);
    await->count = 0;
}

// Of several methods that await one task, the first stands for all.
static void begin_await(struct awaits *awaits, uint64_t task, const struct event *event)
{
    if (map_get(&awaits->numbers, task) || (awaits->open.count == MOST_OPEN && !awaits->free_places.count))
        return;
    size_t place =
        awaits->free_places.count ? awaits->free_places.items[--awaits->free_places.count] : awaits->open.count;
    bool in_activity = memcmp(&event->activity, &(struct guid){0}, sizeof event->activity) != 0;
    *map_at(&awaits->numbers, task) = place + 1;
    *array_at(&awaits->open, place) = (struct sample){.stack = trace_stack(awaits->trace, event),
                                                      .kind = in_activity ? AWAIT_IN_ACTIVITY : 0,
                                                      .thread = event->thread,
                                                      .time_ns = event->time_ns,
                                                      .count = 1};
}

static void on_event(void *context, const struct event *event)
{
    struct awaits *awaits = context;
    uint64_t task = (uint64_t)payload_integer(event, "TaskID");
    if (text_equal(event->type->name, "TaskWaitBegin")) {
        if (payload_integer(event, "Behavior") == BEHAVIOUR_ASYNCHRONOUS)
            begin_await(awaits, task, event);
        return;
    }
    uint64_t number = map_remove(&awaits->numbers, task);
    if (number) {
        end_await(awaits, &awaits->open.items[number - 1], event->time_ns);
        *array_push(&awaits->free_places) = number - 1;
    }
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return text_equal(type->provider, TASKS_PROVIDER) &&
           (text_equal(type->name, "TaskWaitBegin") || text_equal(type->name, "TaskWaitEnd"));
}

// An await is open only if its end would have been recorded, and cannot be among lost events.
static void finish(void *context)
{
    struct awaits *awaits = context;
    bool has_ends = recording_covers(&awaits->trace->recording, TASKS_PROVIDER, 0x2, 5) == COVERAGE_ON;
    array_each (await, &awaits->open)
        if (await->count && has_ends && !awaits->trace->lost_events)
            end_await(awaits, await, trace_live_end_ns(awaits->trace));
    awaits->open.count = awaits->free_places.count = 0;
    map_clear(&awaits->numbers);
}

static void destroy(void *context)
{
    struct awaits *awaits = context;
    array_deinit(&awaits->open);
    array_deinit(&awaits->free_places);
    map_deinit(&awaits->numbers);
    free(awaits);
}

void awaits_listen(struct trace *trace, struct sample_sink sink)
{
    struct awaits *awaits = NEW(struct awaits);
    *awaits = (struct awaits){trace, sink};
    trace_listen(trace, &(struct listener){awaits, wants, on_event, finish, destroy, true, finish});
}
