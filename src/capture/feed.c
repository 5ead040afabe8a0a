#include "capture/feed.h"

#include <unistd.h>

#include "base/text.h"
#include "capture/profiles.h"
#include "capture/redact.h"
#include "decode/layouts.h"

// What becomes of the events of one type.
struct route {
    void (*take)(struct feed *feed, const struct route *route, struct event *event); // NULL drops them
    uint32_t type_id;                                                                // 0 if they are not recorded
    bool observed;
};

struct feed {
    struct feed_site *site;
    enum session_role role;
    size_t index;
    struct session *session;
    struct source source;
    bool must_drain;
    int64_t offset_ns; // from the session's time to the recorder's
    struct arena arena;
    ARRAY(struct route) routes;
    struct map ticking; // thread -> when it began to stop the runtime for a sample
    struct buffer scratch;
};

static void keep(struct feed *feed, const struct route *route, struct event *event)
{
    recorder_add(feed->site->recorder, route->type_id, event->time_ns, event);
    if (route->observed)
        feed->site->listener.observe(feed->site->listener.context, event);
}

static void take_listed(struct feed *feed, const struct route *route, struct event *event)
{
    names_add_listed(feed->site->names, route->type_id, event);
}

static void take_for_names(struct feed *feed, const struct route *route, struct event *event)
{
    names_observe(feed->site->names, event);
    if (route->type_id)
        keep(feed, route, event);
}

// Every session gets one whenever any session ends. On a real thread, Microsoft's topN would take it for a sample.
static void take_process_info(struct feed *feed, const struct route *route, struct event *event)
{
    if (!feed->site->has_process_info)
        recorder_add_ahead(feed->site->recorder, route->type_id, event_payload(event));
    feed->site->has_process_info = true;
}

// For each sample the runtime stops and restarts, with four events. Their sum is all that is worth keeping.
static void take_suspension(struct feed *feed, const struct route *route, struct event *event)
{
    enum { REASON_OTHER = 0 };
    struct cursor payload = event_payload(event);
    if (event->type->known == EVENT_SUSPEND_BEGIN && cursor_u16(&payload) == REASON_OTHER) {
        *map_at(&feed->ticking, event->thread) = (uint64_t)MAX_OF(event->time_ns, 1);
        return;
    }
    if (event->type->known == EVENT_SUSPEND_BEGIN)
        map_remove(&feed->ticking, event->thread); // the end of its last tick may have been lost
    if (!map_get(&feed->ticking, event->thread))
        keep(feed, route, event);
    else if (event->type->known == EVENT_RESTART_END)
        feed->site->sampler_pause_ns += event->time_ns - (int64_t)map_remove(&feed->ticking, event->thread);
}

static void take_redacted(struct feed *feed, const struct route *route, struct event *event)
{
    struct cursor payload = redact_connection_string(event_payload(event), &feed->scratch);
    event->payload = payload.at;
    event->payload_size = (uint32_t)cursor_left(&payload);
    keep(feed, route, event);
}

// Native AOT sends the address of the type, with "NULL" for its name.
static void take_aot_allocation(struct feed *feed, const struct route *route, struct event *event)
{
    struct cursor rest = event_payload(event);
    cursor_skip(&rest, event->type->known == EVENT_ALLOCATION_SAMPLED ? 6 : 18);
    uint64_t method_table = cursor_u64(&rest);
    size_t name_offset = (size_t)(rest.at - event->payload);
    cursor_utf16z(&rest);
    if (!rest.overrun) {
        feed->scratch.size = 0;
        buffer_put(&feed->scratch, event->payload, name_offset);
        text_encode_utf16z(&feed->scratch, aot_image_type(names_aot_image(feed->site->names), method_table).type);
        buffer_put(&feed->scratch, rest.at, cursor_left(&rest));
        event->payload = (const uint8_t *)feed->scratch.data;
        event->payload_size = (uint32_t)feed->scratch.size;
    }
    keep(feed, route, event);
}

static bool is_allocation(const struct event_type *type)
{
    return type->known == EVENT_ALLOCATION_TICK || type->known == EVENT_ALLOCATION_SAMPLED;
}

static bool is_suspension(const struct event_type *type)
{
    return type->known == EVENT_SUSPEND_BEGIN || type->known == EVENT_SUSPEND_END ||
           type->known == EVENT_RESTART_BEGIN || type->known == EVENT_RESTART_END;
}

static struct route choose_route(struct feed *feed, const struct event_type *type)
{
    struct feed_site *site = feed->site;
    if (type->known == EVENT_PROCESS_INFO)
        return (struct route){take_process_info, recorder_define(site->recorder, type)};
    if (feed->role == SESSION_LISTING) {
        uint32_t type_id = names_define_listed(site->names, type);
        return (struct route){type_id ? take_listed : NULL, type_id};
    }
    struct route route = {0};
    if (plan_assigns(site->plan, feed->index, type))
        route = (struct route){keep, recorder_define(site->recorder, type),
                               site->listener.cares(site->listener.context, type)};
    if (feed->role == SESSION_NAMES &&
        (type->known == EVENT_MODULE_LOAD || type->known == EVENT_PRECOMPILED_ENTRY_POINT))
        route.take = take_for_names;
    else if (route.take && (site->plan->samples || site->has_bursts) && is_suspension(type))
        route.take = take_suspension;
    else if (route.take && names_aot_image(site->names) && is_allocation(type))
        route.take = take_aot_allocation;
    else if (site->plan->hides_connection_strings && text_same(type->provider, DIAGNOSTIC_SOURCE_PROVIDER))
        route.take = take_redacted;
    return route;
}

static uint64_t bit_of(const struct feed_site *site, const struct provider *by_hand)
{
    size_t index = by_hand ? (size_t)(by_hand - site->plan->by_hand.items) : SIZE_MAX;
    return index < 64 ? UINT64_C(1) << index : 0;
}

void feed_site_describe_silence(const struct feed_site *site, struct buffer *out)
{
    bool has_mask = false;
    array_each (provider, &site->plan->by_hand) {
        if (bit_of(site, provider) & ~site->heard) {
            buffer_printf(out, "%s%s", out->size ? ", " : "", provider->name);
            has_mask |= provider->keywords != UINT64_MAX;
        }
    }
    if (out->size)
        buffer_printf(out, " sent no events. If that is a surprise, check the name with its capitals, and the level%s",
                      has_mask ? "; events without keywords may need the mask 0xFFFFFFFFFFFFFFFF" : "");
}

// A type is defined with its first event.
static void on_type(void *context, struct event_type *type)
{
    struct feed *feed = context;
    layouts_describe(type, &feed->arena);
    feed->site->heard |= bit_of(feed->site, providers_find(&feed->site->plan->by_hand, type->provider));
    *array_at(&feed->routes, type->index) = choose_route(feed, type);
}

static void on_event(void *context, const struct event *original)
{
    struct feed *feed = context;
    const struct route *route = &feed->routes.items[original->type->index];
    int64_t time_ns = original->time_ns + feed->offset_ns;
    if (original->sorted)
        feed->source.settled_ns = time_ns;
    if (route->take == keep && !route->observed) { // nearly all, which are spared the copy
        recorder_add(feed->site->recorder, route->type_id, time_ns, original);
    } else if (route->take) {
        struct event event = *original;
        event.time_ns = time_ns;
        route->take(feed, route, &event);
    }
}

static void on_sequence_point(void *context, int64_t time_ns)
{
    struct feed *feed = context;
    feed->source.settled_ns = MAX_OF(feed->source.settled_ns, time_ns + feed->offset_ns);
}

static void on_lost(void *context, uint64_t count)
{
    recorder_add_loss(((struct feed *)context)->site->recorder, count);
}

static void on_header(void *context, const struct stream_header *header)
{
    struct feed *feed = context;
    struct feed_site *site = feed->site;
    if (!recorder_has_begun(site->recorder)) {
        int64_t since_origin_ns = session_origin_ns(feed->session, header) - recorder_origin_ns(site->recorder);
        site->origin_ticks = (uint64_t)header->start_ticks - (uint64_t)since_origin_ns;
        struct stream_header ours = *header;
        ours.start_ticks = (int64_t)site->origin_ticks;
        if (ours.processors == UINT16_MAX) // Native AOT has not counted them
            ours.processors = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
        recorder_begin(site->recorder, &ours);
        site->listener.begun(site->listener.context);
    }
    feed->offset_ns = (int64_t)((uint64_t)header->start_ticks - site->origin_ticks);
}

static void on_started(void *context)
{
    struct feed *feed = context;
    feed->site->listener.started(feed->site->listener.context, feed);
}

static void on_heard(void *context)
{
    struct feed *feed = context;
    recorder_heard(feed->site->recorder, &feed->source);
}

static void on_ended(void *context, struct error *err)
{
    struct feed *feed = context;
    recorder_detach(feed->site->recorder, &feed->source);
    feed->site->listener.ended(feed->site->listener.context, feed, err);
}

static void set_paused(void *context, bool paused)
{
    struct feed *feed = context;
    session_set_paused(feed->session, paused && !feed->must_drain);
}

struct error *feed_create(struct feed_site *site, enum session_role role, size_t index,
                          const struct ipc_tracing *tracing, struct feed **out)
{
    AUTO_FREE struct feed *feed = NEW(struct feed);
    *feed = (struct feed){site, role, index, .source = {.set_paused = set_paused, .context = feed}};
    struct session_listener listener = {
        feed, {feed, on_header, on_type, on_event, on_lost, on_sequence_point}, on_started, on_heard, on_ended,
    };
    TRY(session_create(site->loop, site->channel, tracing, site->timeout_ns, &listener, &feed->session));
    recorder_attach(site->recorder, &feed->source);
    *out = STEAL(feed);
    return NULL;
}

void feed_destroy(struct feed *feed)
{
    if (!feed)
        return;
    recorder_detach(feed->site->recorder, &feed->source);
    session_destroy(feed->session);
    arena_deinit(&feed->arena);
    array_deinit(&feed->routes);
    map_deinit(&feed->ticking);
    buffer_deinit(&feed->scratch);
    free(feed);
}

// While it ends a session, the runtime holds a lock that the app's threads need, until we have read the rest. Only the
// user's own events can be too many to take in whatever the sink does.
void feed_stop(struct feed *feed)
{
    feed->must_drain = feed->role != SESSION_EVENTS;
    set_paused(feed, feed->source.paused);
    session_stop(feed->session);
}
