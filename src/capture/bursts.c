#include "capture/bursts.h"

#include "base/units.h"
#include "decode/layouts.h"

#define BURST_NS (10 * NS_PER_MS)
#define RATIONED_BURST_NS (50 * NS_PER_MS)
#define INTERVAL_NS (200 * NS_PER_MS)
#define RATIONED_INTERVAL_NS (30 * NS_PER_SECOND)

// The runtime takes this long to end a session, however short.
#define TURNAROUND_NS (100 * NS_PER_MS)

enum {
    UNRATIONED_BURSTS = 2000, // with the 2,880 of a day, 7 MB
    REST_FACTOR = 20,         // with thousands of threads, one tick outlasts a burst
    BUFFER_MB = 16,
};

struct bursts {
    struct feed_site *site;
    struct burst_listener listener;
    struct watch *opener, *closer;
    struct session *session; // while a burst lasts
    bool stopped;
    uint64_t done, random;
    int64_t origin_ns;
    int64_t offset_ns;                    // from the session's time to the recorder's
    int64_t opened_ns, first_ns, last_ns; // of this burst, and of its samples
};

int64_t bursts_interval_ns(uint64_t done, int64_t elapsed_ns)
{
    return done < UNRATIONED_BURSTS + (uint64_t)(elapsed_ns / RATIONED_INTERVAL_NS) ? INTERVAL_NS
                                                                                    : RATIONED_INTERVAL_NS;
}

int64_t burst_budget_spend(struct burst_budget *budget, int64_t now_ns, int64_t duration_ns)
{
    int64_t debt_ns = MAX_OF(budget->repaid_ns - now_ns, 0);
    int64_t left = UNRATIONED_BURSTS - debt_ns / RATIONED_INTERVAL_NS + duration_ns / RATIONED_INTERVAL_NS;
    int64_t gap_ns = MIN_OF(MAX_OF(duration_ns / MAX_OF(left, 1), INTERVAL_NS), RATIONED_INTERVAL_NS);
    int64_t taken = MAX_OF(duration_ns / gap_ns, 1);
    budget->repaid_ns = now_ns + debt_ns + MIN_OF(taken, MAX_OF(left, 0)) * RATIONED_INTERVAL_NS;
    return gap_ns;
}

static int64_t interval_ns(const struct bursts *bursts)
{
    int64_t rationed_ns = bursts_interval_ns(bursts->done, bursts->opened_ns - bursts->origin_ns);
    return MAX_OF(rationed_ns, bursts->site->plan->burst_gap_ns);
}

static void schedule_next(struct bursts *bursts)
{
    int64_t mean_ns = MAX_OF(interval_ns(bursts), REST_FACTOR * (bursts->last_ns - bursts->first_ns));
    bursts->random = map_hash(bursts->random + 1);
    int64_t wait_ns = TURNAROUND_NS + (int64_t)(bursts->random % (uint64_t)(2 * (mean_ns - TURNAROUND_NS)));
    watch_schedule(bursts->opener, MAX_OF(bursts->opened_ns + wait_ns - recorder_now_ns(bursts->site->recorder), 0));
}

// A burst that fails is only a burst less. If the runtime has gone, the other sessions will tell.
static void on_ended(void *context, struct error *err)
{
    struct bursts *bursts = context;
    error_destroy(err);
    session_destroy(STEAL(bursts->session));
    watch_enable(bursts->closer, false);
    bursts->done++;
    if (!bursts->stopped)
        schedule_next(bursts);
    bursts->listener.ended(bursts->listener.context);
}

static void on_header(void *context, const struct stream_header *header)
{
    struct bursts *bursts = context;
    bursts->offset_ns = (int64_t)((uint64_t)header->start_ticks - bursts->site->origin_ticks);
}

static void on_type(void *context, struct event_type *type)
{
    (void)context;
    type->known = strcmp(type->provider, SAMPLER_PROVIDER) == 0 && !type->id ? EVENT_THREAD_SAMPLE : 0;
}

static void on_event(void *context, const struct event *original)
{
    struct bursts *bursts = context;
    if (original->type->known != EVENT_THREAD_SAMPLE || bursts->stopped)
        return;
    struct event event = *original;
    event.time_ns += bursts->offset_ns;
    bursts->first_ns = bursts->first_ns ? MIN_OF(bursts->first_ns, event.time_ns) : event.time_ns;
    bursts->last_ns = MAX_OF(bursts->last_ns, event.time_ns);
    bursts->listener.sample(bursts->listener.context, &event);
}

// Rare bursts are longer, up to a hundredth of the time.
static void on_started(void *context)
{
    struct bursts *bursts = context;
    watch_schedule(bursts->closer, MIN_OF(MAX_OF(interval_ns(bursts) / 100, BURST_NS), RATIONED_BURST_NS));
}

static void open_burst(void *context)
{
    static const struct provider sampler = {SAMPLER_PROVIDER, 0, LEVEL_INFORMATIONAL};
    struct bursts *bursts = context;
    const struct feed_site *site = bursts->site;
    struct session_listener listener = {bursts, {bursts, on_header, on_type, on_event}, on_started, NULL, on_ended};
    bursts->opened_ns = recorder_now_ns(site->recorder);
    bursts->first_ns = bursts->last_ns = 0;
    struct error *err = session_create(site->loop, site->channel, &(struct ipc_tracing){&sampler, 1, BUFFER_MB},
                                       site->timeout_ns, &listener, &bursts->session);
    if (err)
        on_ended(bursts, err);
}

static void close_burst(void *context)
{
    session_stop(((struct bursts *)context)->session);
}

struct bursts *bursts_create(struct feed_site *site, const struct burst_listener *listener)
{
    struct bursts *bursts = NEW(struct bursts);
    *bursts = (struct bursts){site,
                              *listener,
                              watch_timer(site->loop, open_burst, bursts),
                              watch_timer(site->loop, close_burst, bursts),
                              .random = (uint64_t)clock_unix_ns(),
                              .origin_ns = recorder_now_ns(site->recorder)};
    watch_schedule(bursts->opener, 0);
    return bursts;
}

void bursts_destroy(struct bursts *bursts)
{
    if (!bursts)
        return;
    session_destroy(bursts->session);
    watch_destroy(bursts->opener);
    watch_destroy(bursts->closer);
    free(bursts);
}

bool bursts_stop(struct bursts *bursts)
{
    bursts->stopped = true;
    watch_enable(bursts->opener, false);
    if (bursts->session)
        session_stop(bursts->session);
    return bursts->session;
}
