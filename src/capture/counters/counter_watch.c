#include "capture/counters/counter_watch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/counters/pacer.h"
#include "capture/session.h"
#include "decode/counters.h"

#define SHARED_SESSION "SHARED"

enum {
    METER_VALUES = 0x2,
    METER_INSTRUMENTS = 0x4,
    BUFFER_MB = 16,
    SILENT_INTERVALS = 3, // after which a counter is missing, or has stopped
};

struct counter_watch {
    struct loop *loop;
    struct runtime *runtime;
    struct counter_watch_options options;
    struct counter_watch_listener listener;
    struct session *session;
    struct counter_decoder decoder;
    struct pacer pacer;
    struct watch *roll_call, *silence, *deadline;
    char client[40]; // our name among the users of the shared session
    int64_t start_unix_ns;
    unsigned told; // a bit for each enum meter_trouble
    bool has_started, joins, reopens, stopping;
    struct error *failure;
};

static int64_t patience_ns(const struct counter_watch *watch, int64_t interval_ns)
{
    return MAX_OF(interval_ns, watch->pacer.interval_ns) * SILENT_INTERVALS;
}

static void on_reading(void *context, const struct reading *original)
{
    struct counter_watch *watch = context;
    struct reading reading = *original;
    reading.time_ns += watch->start_unix_ns;
    if (!counter_choice_accepts(watch->options.choice, &reading))
        return;
    if (!reading.from_meter)
        watch_schedule(watch->silence, patience_ns(watch, reading.interval_ns));
    if (pacer_take(&watch->pacer, &reading))
        watch->listener.reading(watch->listener.context, &reading);
}

static void on_instrument(void *context, const char *meter, const char *name, bool is_reported)
{
    counter_choice_note_instrument(((struct counter_watch *)context)->options.choice, meter, name, is_reported);
}

// Before .NET 8, any listener that leaves stops an EventSource's counters for all. A new session starts them again.
static void reopen(void *context)
{
    struct counter_watch *watch = context;
    watch->reopens = true;
    session_stop(watch->session);
}

// Before .NET 8 there is no shared session, and each must have an id of its own.
static const char *session_id(const struct counter_watch *watch)
{
    const char *version = watch->runtime->process.runtime;
    return version && strtol(version, NULL, 10) < 8 ? watch->client : SHARED_SESSION;
}

// Every listener hears of every other's trouble.
static bool concerns_us(const struct counter_watch *watch, enum meter_trouble trouble, const char *detail)
{
    if (trouble == METER_TAKEN)
        return !text_equal(detail, session_id(watch));
    return trouble != METER_OTHER_SETTINGS || text_equal(detail, watch->client);
}

static void on_trouble(void *context, enum meter_trouble trouble, const char *detail)
{
    struct counter_watch *watch = context;
    const struct messenger *messenger = &watch->listener.messenger;
    if (!concerns_us(watch, trouble, detail) || (watch->told & 1U << trouble))
        return;
    watch->told |= 1U << trouble;
    if (trouble == METER_OTHER_SETTINGS) {
        messenger_say(messenger, MESSAGE_NOTE,
                      "another tool reads this process's Meters, so its interval and limits hold");
        watch->joins = true;
        reopen(watch);
    } else if (trouble == METER_TAKEN) {
        messenger_say(messenger, MESSAGE_WARNING,
                      "another tool reads this process's Meters and does not share them, so only those that it asked "
                      "for come, at its interval. EventCounters are not affected");
    } else if (trouble == METER_ERROR) {
        messenger_say(messenger, MESSAGE_WARNING, "%s: %.*s", meter_trouble_describe(trouble),
                      (int)strcspn(detail, "\r\n"), detail);
    } else {
        messenger_say(messenger, MESSAGE_WARNING, "%s", meter_trouble_describe(trouble));
    }
}

// A counter may yet appear, so only a list of nothing but mistakes ends the watch.
static void call_the_roll(void *context)
{
    struct counter_watch *watch = context;
    const struct counter_choice *choice = watch->options.choice;
    size_t mistakes = 0;
    array_each (wish, &choice->wishes) {
        bool is_mistake = false;
        AUTO(error) struct error *err = wish->is_met ? NULL : counter_choice_explain(choice, wish, &is_mistake);
        if (err && is_mistake && ++mistakes == choice->wishes.count) {
            watch->failure = STEAL(err);
            counter_watch_stop(watch);
        } else if (err) {
            messenger_say(&watch->listener.messenger, MESSAGE_WARNING, "%s; %s", err->message, err->hint);
        }
    }
}

static void on_header(void *context, const struct stream_header *header)
{
    struct counter_watch *watch = context;
    watch->start_unix_ns = header->start_unix_ns;
    if (!watch->options.is_lenient && !watch->stopping)
        watch_schedule(watch->roll_call, watch->pacer.interval_ns + 3 * NS_PER_SECOND / 2);
}

static void on_event(void *context, const struct event *event)
{
    counter_decoder_take(&((struct counter_watch *)context)->decoder, event);
}

static void on_started(void *context)
{
    struct counter_watch *watch = context;
    if (!watch->has_started && watch->listener.started)
        watch->listener.started(watch->listener.context);
    watch->has_started = true;
}

static void on_heard(void *context)
{
    struct counter_watch *watch = context;
    if (watch->listener.heard)
        watch->listener.heard(watch->listener.context);
}

static void end(struct counter_watch *watch, struct error *err)
{
    session_destroy(STEAL(watch->session));
    watch->stopping = true;
    watch_enable(watch->roll_call, false);
    watch_enable(watch->silence, false);
    watch_enable(watch->deadline, false);
    if (err && (watch->failure || err->errnum == ECONNRESET)) // a killed process has sent all that it had
        error_destroy(STEAL(err));
    watch->listener.ended(watch->listener.context, err ? err : STEAL(watch->failure));
}

static void on_deadline(void *context)
{
    end(context, error_create(ERROR_PARTIAL, "the runtime did not answer the request to stop"));
}

static struct error *open_session(struct counter_watch *watch);

static void on_ended(void *context, struct error *err)
{
    struct counter_watch *watch = context;
    session_destroy(STEAL(watch->session));
    if (!err && watch->reopens && !watch->stopping)
        err = open_session(watch);
    if (!watch->session)
        end(watch,
            watch->has_started ? err : error_wrap(err, "cannot read the counters of %s", watch->runtime->process.name));
}

// Whoever joins the shared session and gives no settings gets those that are in force.
static char *meter_arguments(const struct counter_watch *watch, const char *metrics)
{
    const struct counter_settings *settings = &watch->options.settings;
    SCOPED(buffer) struct buffer text = {0};
    buffer_printf(&text, "SessionId=%s;ClientId=%s;Metrics=\"%s\"", session_id(watch), watch->client, metrics);
    if (!watch->joins)
        buffer_printf(&text, ";RefreshInterval=%" PRId64 ";MaxTimeSeries=%" PRId64 ";MaxHistograms=%" PRId64,
                      settings->interval_s, settings->max_series, settings->max_histograms);
    return buffer_detach(&text);
}

static struct error *open_session(struct counter_watch *watch)
{
    // The runtime counts a client's arrival once for each name, and every departure. So no name may come twice.
    snprintf(watch->client, sizeof watch->client, "clrlens-%x-%" PRIx64, getpid(), (uint64_t)clock_unix_ns());
    watch->reopens = false;

    AUTO_FREE char *interval = xasprintf("EventCounterIntervalSec=%" PRId64, watch->options.settings.interval_s);
    AUTO_ARRAY struct provider_list providers = {0};
    SCOPED(buffer) struct buffer metrics = {0};
    counter_choice_plan(watch->options.choice, interval, &providers, &metrics);
    AUTO_FREE char *arguments = meter_arguments(watch, buffer_text(&metrics));
    if (metrics.size)
        *array_push(&providers) =
            (struct provider){METRICS_PROVIDER, METER_VALUES | METER_INSTRUMENTS, LEVEL_INFORMATIONAL, arguments};

    struct ipc_tracing tracing = {providers.items, providers.count, BUFFER_MB};
    struct session_listener listener = {watch, {watch, on_header, .event = on_event}, on_started, on_heard, on_ended};
    return session_create(watch->loop, watch->runtime->channel, &tracing, watch->options.timeout_ns, &listener,
                          &watch->session);
}

struct error *counter_watch_create(struct loop *loop, struct runtime *runtime,
                                   const struct counter_watch_options *options,
                                   const struct counter_watch_listener *listener, struct counter_watch **out)
{
    struct counter_watch *watch = NEW(struct counter_watch);
    *watch = (struct counter_watch){
        .loop = loop,
        .runtime = runtime,
        .options = *options,
        .listener = *listener,
        .decoder = {{watch, on_reading, on_instrument, on_trouble}},
        .pacer = {options->settings.interval_s * NS_PER_SECOND},
        .roll_call = watch_timer(loop, call_the_roll, watch),
        .silence = watch_timer(loop, reopen, watch),
        .deadline = watch_timer(loop, on_deadline, watch),
    };
    struct error *err = open_session(watch);
    if (err) {
        counter_watch_destroy(watch);
        return err;
    }
    if (options->resume)
        runtime_resume(runtime, options->timeout_ns);
    *out = watch;
    return NULL;
}

void counter_watch_destroy(struct counter_watch *watch)
{
    if (!watch)
        return;
    session_destroy(watch->session);
    counter_decoder_deinit(&watch->decoder);
    pacer_deinit(&watch->pacer);
    watch_destroy(watch->roll_call);
    watch_destroy(watch->silence);
    watch_destroy(watch->deadline);
    error_destroy(watch->failure);
    free(watch);
}

void counter_watch_stop(struct counter_watch *watch)
{
    if (watch->stopping)
        return;
    watch->stopping = true;
    watch_enable(watch->roll_call, false);
    watch_schedule(watch->deadline, watch->options.timeout_ns);
    session_stop(watch->session);
}
