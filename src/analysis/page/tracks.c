#include "analysis/page/tracks.h"

#include <math.h>

#include "analysis/event_filter.h"
#include "analysis/operation_filter.h"
#include "analysis/page/clock.h"
#include "decode/collections.h"
#include "decode/counters.h"
#include "decode/layouts.h"
#include "decode/memory_samples.h"

enum { MOST_COUNTERS = 500 };

struct tracks {
    struct trace *trace;
    const struct view_options *options;
    const struct collections *collections;
    struct operations *operations;
    struct operation_filter filter;
    struct counter_decoder counters;
    ARRAY(uint32_t) event_labels; // by type
    struct profile profiles[TRACK_COUNT];
};

static void add_sample(struct tracks *tracks, enum track track, const struct sample *sample)
{
    struct profile *profile = &tracks->profiles[track];
    profile->origin_ns = MAX_OF(tracks->trace->selection.range.start_ns, 0);
    profile_add(profile, sample);
}

static void add_labelled(struct tracks *tracks, enum track track, uint32_t label, int64_t time_ns, double weight)
{
    add_sample(tracks, track, &(struct sample){.label = label, .time_ns = time_ns, .weight = weight, .count = 1});
}

static void add(struct tracks *tracks, enum track track, const char *name, int64_t time_ns, double weight)
{
    add_labelled(tracks, track, interner_add_text(&tracks->profiles[track].labels, name), time_ns, weight);
}

static void add_operation(void *context, const struct operation *operation)
{
    struct tracks *tracks = context;
    bool is_request = operation->kind == OPERATION_REQUEST;
    if ((!is_request && operation->kind != OPERATION_COMMAND) || !operation_filter_selects(&tracks->filter, operation))
        return;
    int64_t time_ns = operation_root(operation)->start_ns;
    if (operation->finished || !is_request)
        add(tracks, is_request ? TRACK_REQUESTS : TRACK_DATABASE, operation->name, time_ns,
            ns_to_ms(operation_duration_ns(operation)));
    if (is_request && operation->failed)
        add(tracks, TRACK_FAILED, operation->name, time_ns, 1);
}

static bool wants(void *context, const struct event_type *type)
{
    return event_filter_passes(((struct tracks *)context)->options, type);
}

// Counts `count` events that are as good as `event`.
static void add_events(struct tracks *tracks, const struct event *event, uint64_t count)
{
    if (!selection_holds(&tracks->trace->selection, event->time_ns))
        return;
    uint32_t *label = array_at(&tracks->event_labels, event->type->index);
    if (!*label) {
        AUTO_FREE char *name = xasprintf("%s/%s", event->type->provider, event->type->name);
        *label = interner_add_text(&tracks->profiles[TRACK_EVENTS].labels, name);
    }
    add_sample(tracks, TRACK_EVENTS,
               &(struct sample){.label = *label, .time_ns = event->time_ns, .weight = (double)count, .count = count});
}

static void on_event(void *tracks, const struct event *event)
{
    add_events(tracks, event, 1);
}

// A batch as a rule lies within one bucket of time, and buckets only widen.
static void on_batch(void *context, const struct event *events, size_t count)
{
    struct tracks *tracks = context;
    int64_t bucket_ns = tracks->profiles[TRACK_EVENTS].bucket_ns, start_ns = events->time_ns / bucket_ns * bucket_ns;
    size_t alike = 1;
    if (selection_is_everything(&tracks->trace->selection))
        while (alike < count && (uint64_t)(events[alike].time_ns - start_ns) < (uint64_t)bucket_ns)
            alike++;
    add_events(tracks, events, alike);
    for (size_t i = alike; i < count; i++)
        add_events(tracks, &events[i], 1);
}

static void add_reading(void *context, const struct reading *reading)
{
    struct tracks *tracks = context;
    if (reading->lacks_value || !isfinite(reading->value) ||
        !selection_holds(&tracks->trace->selection, reading->time_ns))
        return;
    SCOPED(buffer) struct buffer name = {0};
    buffer_printf(&name, "%s: ", reading->provider);
    reading_put_label(reading, &name);
    reading_put_tags(reading, &name);
    struct interner *names = &tracks->profiles[TRACK_COUNTERS].labels;
    add_labelled(tracks, TRACK_COUNTERS, interner_add_bounded(names, buffer_text(&name), MOST_COUNTERS, "[others]"),
                 reading->time_ns, reading->value);
}

static bool wants_level(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_MEMORY || counter_decoder_wants(type);
}

static void on_level(void *context, const struct event *event)
{
    struct tracks *tracks = context;
    if (event->type->known != EVENT_MEMORY) {
        counter_decoder_take(&tracks->counters, event);
    } else if (selection_holds(&tracks->trace->selection, event->time_ns)) {
        struct memory_use use = memory_use_decode(event);
        add(tracks, TRACK_RESIDENT, "", event->time_ns, (double)memory_use_resident(&use));
        for (int part = 0; part < (use.group_bytes ? MEMORY_PARTS : MEMORY_TMPFS); part++)
            add(tracks, TRACK_MEMORY, memory_part_names[part].title, event->time_ns, (double)use.parts[part]);
    }
}

struct tracks *tracks_create(struct trace *trace, const struct view_options *options)
{
    static const struct {
        const char *name;
        enum unit unit;
    } kinds[TRACK_COUNT] = {
        [TRACK_GC] = {"gc", UNIT_MS},
        [TRACK_REQUESTS] = {"requests", UNIT_MS},
        [TRACK_FAILED] = {"failed", UNIT_COUNT},
        [TRACK_DATABASE] = {"database", UNIT_MS},
        [TRACK_EVENTS] = {"events", UNIT_COUNT},
        [TRACK_HEAP] = {"heap", UNIT_BYTES},
        [TRACK_RESIDENT] = {"resident", UNIT_BYTES},
        [TRACK_MEMORY] = {"memory", UNIT_BYTES},
        [TRACK_COUNTERS] = {"counters", UNIT_NUMBER},
    };
    struct tracks *tracks = NEW(struct tracks);
    *tracks = (struct tracks){trace, options, collections_listen(trace),
                              operations_listen(trace, (struct operation_sink){tracks, add_operation})};
    tracks->counters.listener = (struct counter_listener){tracks, add_reading};
    tracks->filter = operation_filter_for(trace, tracks->operations, options);
    for (enum track track = 0; track < TRACK_COUNT; track++)
        tracks->profiles[track] = (struct profile){kinds[track].name,
                                                   kinds[track].unit,
                                                   PROFILE_BY_LABEL | PROFILE_BY_TIME,
                                                   .bucket_ns = PAGE_FIRST_BUCKET_NS,
                                                   .bucket_limit = PAGE_BUCKETS,
                                                   .widens = true};
    trace_listen(trace, &(struct listener){tracks, wants, on_event, .any_process = true, .batch = on_batch});
    trace_listen(trace, &(struct listener){tracks, wants_level, on_level});
    return tracks;
}

void tracks_destroy(struct tracks *tracks)
{
    for (enum track track = 0; track < TRACK_COUNT; track++)
        profile_deinit(&tracks->profiles[track]);
    operation_filter_deinit(&tracks->filter);
    counter_decoder_deinit(&tracks->counters);
    array_deinit(&tracks->event_labels);
    free(tracks);
}

const struct profile *tracks_finish(struct tracks *tracks)
{
    static const char *const generations[] = {"Gen 0", "Gen 1", "Gen 2"};
    operations_finish(tracks->operations);
    array_each (gc, &tracks->collections->all) {
        add(tracks, TRACK_GC, generations[gc->generation], gc->start_ns, ns_to_ms(gc->pause_ns));
        add(tracks, TRACK_HEAP, "", gc->start_ns, (double)generations_total(gc->after));
    }
    return tracks->profiles;
}
