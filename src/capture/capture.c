#include "capture/capture.h"

#include <errno.h>

#include "base/units.h"
#include "capture/accounts.h"
#include "capture/feed.h"
#include "capture/lookout.h"
#include "capture/sampler.h"
#include "decode/recording.h"
#include "target/gc_limit.h"
#include "target/runtime_settings.h"

enum {
    LISTING = PLAN_MAX_SESSIONS, // its place among the feeds
    RUNDOWN_BUFFER_MB = 256,     // a rundown is buffered whole before any of it is sent
    SMALLEST_BUFFER_MB = 4,
};

// The usual rundown without the maps from IL to native code, which are half of it and name nothing.
#define LISTING_KEYWORDS (IPC_USUAL_RUNDOWN & ~UINT64_C(0x20000))

struct capture {
    struct capture_options options;
    struct capture_listener listener;
    struct runtime *runtime;
    struct sink *sink;
    struct feed_site site;
    struct own own;
    struct accounts accounts;
    struct lookout lookout;
    struct sampler *sampler;                   // NULL without CPU samples
    struct feed *feeds[PLAN_MAX_SESSIONS + 1]; // NULL once ended
    uint32_t affordable_mb;
    struct watch *tick, *duration, *nudge;

    size_t started_feeds;
    int64_t started_ns, stopped_ns, next_accounts_ns;
    bool has_end_rundown;

    const char *reason;
    struct error *failure; // the first
    bool incomplete, abandoned, closed;
    int64_t progress_ns; // when the ending last got further
    uint64_t progress;
};

static int64_t now_ns(const struct capture *capture)
{
    return recorder_now_ns(capture->site.recorder);
}

// Tells the user now, and every reader of the recording later.
PRINTF(3, 4) static void notice(struct capture *capture, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = xvasprintf(format, arguments);
    va_end(arguments);
    messenger_say(&capture->listener.messenger, MESSAGE_WARNING, "%s", message);
    OWN_WRITE(&capture->own, OWN_NOTICE, now_ns(capture), {.text = code}, {.text = message});
}

static void on_sampler_notice(void *context, const char *code, const char *message)
{
    notice(context, code, "%s", message);
}

static void begin_ending(struct capture *capture, const char *reason)
{
    if (capture->reason)
        return;
    capture->reason = reason;
    capture->stopped_ns = capture->progress_ns = now_ns(capture);
    if (capture->sampler)
        capture->sampler->stop(capture->sampler);
    accounts_record(&capture->accounts);
}

// The names stop last, so that their rundown covers all that the others saw.
static void stop_feeds(struct capture *capture)
{
    for (size_t i = COUNT_OF(capture->feeds); i--;)
        if (capture->feeds[i])
            feed_stop(capture->feeds[i]);
}

void capture_stop(struct capture *capture, const char *reason)
{
    if (capture->reason)
        return;
    begin_ending(capture, reason);
    stop_feeds(capture);
}

// Hangs up on the runtime, which then ends our sessions by itself.
static void give_up(struct capture *capture, const char *reason, struct error *err)
{
    begin_ending(capture, reason);
    error_keep_first(&capture->failure, err);
    for (size_t i = 0; i < COUNT_OF(capture->feeds); i++) {
        capture->incomplete |= capture->feeds[i] != NULL;
        feed_destroy(STEAL(capture->feeds[i]));
    }
    capture->abandoned = true;
    watch_schedule(capture->nudge, 0);
}

void capture_abort(struct capture *capture)
{
    give_up(capture, "signal", error_create(ERROR_PARTIAL, "stopped at once, so the last events may be missing"));
}

static bool cares(void *context, const struct event_type *type)
{
    const struct capture *capture = context;
    return lookout_cares(&capture->lookout, type) || sampler_cares(capture->sampler, type) ||
           (capture->listener.cares && capture->listener.cares(capture->listener.context, type));
}

static void observe(void *context, const struct event *event)
{
    struct capture *capture = context;
    if (sampler_cares(capture->sampler, event->type))
        capture->sampler->observe(capture->sampler, event);
    if (capture->listener.observe)
        capture->listener.observe(capture->listener.context, event);
    if (!lookout_cares(&capture->lookout, event->type))
        return;
    enum sighting sighting = lookout_observe(&capture->lookout, event);
    if (sighting == SIGHTED_STOPPING_EVENT) {
        capture_stop(capture, "stopping-event");
    } else if (sighting == SIGHTED_STORM && !capture->reason) {
        feed_stop(capture->feeds[plan_find_role(capture->options.plan, SESSION_EXCEPTIONS)]);
        notice(capture, "exception-storm",
               "over %s exceptions were thrown within a second, %s into the recording; to spare the process, later "
               "ones are not recorded (--profile exceptions records them all)",
               format_count(LOOKOUT_STORM_THROWS).text, format_duration(event->time_ns).text);
    }
}

static struct error *start_feed(struct capture *capture, size_t index)
{
    const struct planned_session *session = &capture->options.plan->sessions[index];
    bool names = session->role == SESSION_NAMES;
    struct ipc_tracing tracing = {
        .providers = session->providers.items,
        .provider_count = session->providers.count,
        .buffer_mb = MIN_OF(names ? RUNDOWN_BUFFER_MB : capture->options.buffer_mb, capture->affordable_mb),
        .rundown_keywords = names && !capture->options.without_end_rundown ? IPC_USUAL_RUNDOWN : 0,
        .blocking = capture->options.blocking && !names,
        .without_stacks = session->without_stacks,
    };
    return feed_create(&capture->site, session->role, index, &tracing, &capture->feeds[index]);
}

// The runtime lists its methods only when a session ends, so this one ends as soon as it has begun.
static void start_listing(struct capture *capture)
{
    static const struct provider nobody = {"Clrlens-Names", 0, LEVEL_CRITICAL};
    struct ipc_tracing tracing = {&nobody, 1, MIN_OF(RUNDOWN_BUFFER_MB, capture->affordable_mb), LISTING_KEYWORDS};
    error_keep_first(&capture->failure,
                     feed_create(&capture->site, SESSION_LISTING, 0, &tracing, &capture->feeds[LISTING]));
    if (capture->feeds[LISTING])
        feed_stop(capture->feeds[LISTING]);
}

// Only a runtime that runs sends a header, so it is now safe to ask for a rundown.
static void on_begun(void *context)
{
    struct capture *capture = context;
    const struct plan *plan = capture->options.plan;
    const struct process *process = &capture->runtime->process;
    const struct cgroup *cgroup = &capture->accounts.cgroup;
    const struct sampler none = {.source = plan->samples ? "runtime" : "none"};
    const struct sampler *sampler = capture->sampler ? capture->sampler : &none;
    SCOPED(buffer) struct buffer providers = {0}, settings = {0};
    plan_describe(plan, &providers);
    runtime_settings_describe(process, &settings);
    OWN_WRITE(&capture->own, OWN_RECORDING_STARTED, 0, {OWN_FORMAT_VERSION}, {.text = "clrlens " CLRLENS_VERSION},
              {.text = process->name}, {.text = process->command}, {.text = process->runtime}, {.text = plan->profiles},
              {.text = buffer_text(&providers)}, {.text = sampler->source}, {sampler->frequency_hz},
              {.number = cgroup->cpu_quota}, {cgroup->memory_limit}, {.text = sampler->note},
              {process->pid ? (uint64_t)MAX_OF(process_age_ns(process) - now_ns(capture), 0) : 0},
              {gc_limit_find(process, cgroup)}, {.text = buffer_text(&settings)});
    const char *lack = plan_has_names(plan) ? aot_image_lack(names_aot_image(capture->site.names)) : NULL;
    if (lack) { // ahead of every sample, since it changes what they mean
        messenger_say(&capture->listener.messenger, MESSAGE_WARNING, "%s", lack);
        OWN_WRITE(&capture->own, OWN_NOTICE, 0, {.text = WARNING_NO_SYMBOLS}, {.text = lack});
    }
    accounts_record(&capture->accounts);
    capture->next_accounts_ns = now_ns(capture) + NS_PER_SECOND;
    if (plan_has_names(plan) && !capture->runtime->unborn && !capture->reason)
        start_listing(capture);
}

static void on_feed_started(void *context, struct feed *feed)
{
    struct capture *capture = context;
    if (feed == capture->feeds[LISTING] || ++capture->started_feeds < capture->options.plan->session_count)
        return;
    capture->started_ns = now_ns(capture);
    if (capture->sampler && !capture->reason)
        capture->sampler->start(capture->sampler);
    if (capture->options.duration_ns)
        watch_schedule(capture->duration, capture->options.duration_ns);
    capture->listener.started(capture->listener.context);
}

static struct error *explain_refusal(const struct capture *capture, struct error *err)
{
    if (err->kind == ERROR_UNSUPPORTED && capture->options.blocking)
        return error_hint(error_wrap(err, "--buffering-mode Block needs .NET 11 or later"),
                          "leave it out; a larger --buffersize makes a loss less likely");
    return error_wrap(err, "cannot start tracing %s", capture->runtime->process.name);
}

static void on_feed_ended(void *context, struct feed *feed, struct error *err)
{
    struct capture *capture = context;
    size_t index = 0;
    while (capture->feeds[index] != feed)
        index++;
    feed_destroy(STEAL(capture->feeds[index]));
    capture->progress_ns = now_ns(capture);
    watch_schedule(capture->nudge, 0);

    if (index == LISTING) {
        if (err && err->errnum != ECONNRESET && !capture->reason)
            notice(capture, "no-early-names", "names will be written only at the end: %s", err->message);
        error_destroy(err);
    } else if (!err) {
        enum session_role role = capture->options.plan->sessions[index].role;
        capture->has_end_rundown |= role == SESSION_NAMES && !capture->options.without_end_rundown;
        if (role != SESSION_EXCEPTIONS || !capture->lookout.in_storm)
            begin_ending(capture, REASON_TARGET_EXITED);
    } else if (!capture->started_ns) {
        give_up(capture, "error", explain_refusal(capture, err));
    } else if (err->errnum == ECONNRESET) {
        capture->incomplete = true;
        begin_ending(capture, REASON_TARGET_EXITED);
        error_keep_first(&capture->failure,
                         error_wrap(err, "the process ended abruptly, so its last events may be missing"));
    } else {
        capture->incomplete = true;
        error_keep_first(&capture->failure, err);
        capture_stop(capture, "error");
    }
}

static void close_recording(struct capture *capture)
{
    struct recorder *recorder = capture->site.recorder;
    capture->closed = true;
    if (!recorder_has_begun(recorder) || !capture->started_ns)
        return;
    if (!capture->has_end_rundown)
        names_flush(capture->site.names, true);
    error_keep_first(&capture->failure, recorder_flush(recorder));

    struct recorder_totals totals = recorder_totals(recorder);
    if (totals.late)
        notice(capture, "late-events", "%s events arrived too late to keep their time, and are up to %s behind it",
               format_count((int64_t)totals.late).text, format_duration(totals.latest_ns).text);
    SCOPED(buffer) struct buffer silence = {0};
    feed_site_describe_silence(&capture->site, &silence);
    if (silence.size && !capture->incomplete)
        notice(capture, "silent-provider", "%s", buffer_text(&silence));
    int64_t end_ns = MAX_OF(now_ns(capture), totals.written_ns);
    OWN_WRITE(&capture->own, OWN_RECORDING_ENDED, end_ns, {.text = capture->reason}, {!capture->incomplete},
              {(uint64_t)capture->site.sampler_pause_ns}, {(uint64_t)(end_ns - capture->stopped_ns)});
    error_keep_first(&capture->failure, recorder_flush(recorder));
}

static struct error *take_outcome(struct capture *capture)
{
    struct error *err = STEAL(capture->failure);
    if (!err && !capture->sink->size)
        err = error_hint(error_create(ERROR_UNREACHABLE, "the runtime sent nothing"),
                         "if it waits at its start, it has to be resumed first");
    if (err && capture->sink->size)
        err->kind = ERROR_PARTIAL;
    return err;
}

static void end_if_done(void *context)
{
    struct capture *capture = context;
    for (size_t i = 0; i < COUNT_OF(capture->feeds); i++)
        if (capture->feeds[i])
            return;
    if (capture->sampler && capture->sampler->has_session && !capture->abandoned &&
        strcmp(capture->reason, REASON_TARGET_EXITED) != 0)
        return;
    if (!capture->closed)
        close_recording(capture);
    if (capture->sink->size || capture->sink->backlog)
        error_keep_first(&capture->failure, capture->sink->finish(capture->sink));
    if (capture->sink->backlog && !capture->abandoned)
        return;
    watch_enable(capture->tick, false);
    watch_enable(capture->nudge, false);
    capture->listener.ended(capture->listener.context, take_outcome(capture));
}

// An ending may take long, for as long as it gets further: through the events from before the stop, or out to a slow
// reader. New events from a runtime that ignores the stop are not progress.
static void check_progress(struct capture *capture)
{
    int64_t written_ns = recorder_totals(capture->site.recorder).written_ns;
    bool reader_lags = capture->sink->backlog > 0;
    uint64_t progress = (uint64_t)MIN_OF(written_ns, capture->stopped_ns) + (reader_lags ? capture->sink->size : 0);
    if (progress != capture->progress)
        capture->progress_ns = now_ns(capture);
    capture->progress = progress;
    if (now_ns(capture) - capture->progress_ns < capture->options.timeout_ns)
        return;
    struct formatted waited = format_duration(capture->options.timeout_ns);
    struct error *err =
        reader_lags
            ? error_create(ERROR_PARTIAL, "the reader of the output took nothing for %s", waited.text)
            : error_create(ERROR_PARTIAL, "the runtime did not answer the request to stop within %s", waited.text);
    give_up(capture, "error", error_hint(err, "--timeout waits longer"));
}

static void record_periodically(struct capture *capture)
{
    struct recorder *recorder = capture->site.recorder;
    if (!capture->feeds[LISTING])
        names_flush(capture->site.names, false);
    if (capture->sampler && !capture->reason && !recorder_is_congested(recorder))
        capture->sampler->tick(capture->sampler, !capture->feeds[LISTING]);
    if (now_ns(capture) >= capture->next_accounts_ns && !capture->reason && !recorder_is_congested(recorder)) {
        capture->next_accounts_ns = now_ns(capture) + NS_PER_SECOND - RECORDER_TICK_NS / 2;
        accounts_record(&capture->accounts);
    }
    struct error *err = recorder_tick(recorder);
    if (err) {
        give_up(capture, "error", err);
    } else if (capture->sink->nearly_full && !capture->reason) {
        error_keep_first(&capture->failure,
                         error_hint(error_create(ERROR_PARTIAL, "stopped early, because the disk is nearly full"),
                                    "free some space, or write to another disk"));
        capture_stop(capture, "disk-full");
    }
}

static void on_tick(void *context)
{
    struct capture *capture = context;
    if (capture->started_ns && recorder_has_begun(capture->site.recorder) && !capture->closed)
        record_periodically(capture);
    if (capture->reason) {
        check_progress(capture);
        end_if_done(capture);
    }
}

static void on_duration(void *context)
{
    capture_stop(context, "duration");
}

// Buffers fill only when we fall behind, but then they must not be what makes the kernel kill the target. All together
// may take half of what its limit leaves.
static uint32_t weigh_buffers(const struct capture *capture)
{
    const struct cgroup *cgroup = &capture->accounts.cgroup;
    if (!cgroup->memory_limit || capture->options.force)
        return UINT32_MAX;
    uint64_t headroom = cgroup_memory_headroom(cgroup);
    uint64_t share_mb = headroom / 2 / capture->options.plan->session_count / MIB;
    uint32_t affordable_mb = (uint32_t)MIN_OF(MAX_OF(share_mb, SMALLEST_BUFFER_MB), UINT32_MAX);
    if (affordable_mb < capture->options.buffer_mb)
        messenger_say(
            &capture->listener.messenger, MESSAGE_NOTE,
            "the process is within %s of its memory limit, so its buffers get %u MB, not %u (--force overrides)",
            format_size((int64_t)headroom).text, affordable_mb, capture->options.buffer_mb);
    return affordable_mb;
}

static struct error *start(struct capture *capture)
{
    TRY(sampler_create(&(struct sampler_site){&capture->site, &capture->runtime->process, capture, on_sampler_notice},
                       &capture->listener.messenger, &capture->sampler));
    capture->affordable_mb = weigh_buffers(capture);
    for (size_t i = 0; i < capture->options.plan->session_count; i++)
        TRY(start_feed(capture, i));
    if (capture->options.resume)
        runtime_resume(capture->runtime, capture->options.timeout_ns);
    return NULL;
}

struct error *capture_create(struct loop *loop, struct runtime *runtime, struct sink *sink,
                             const struct capture_options *options, const struct capture_listener *listener,
                             struct capture **out)
{
    struct capture *capture = NEW(struct capture);
    struct recorder *recorder = recorder_create(sink);
    *capture = (struct capture){
        .options = *options,
        .listener = *listener,
        .runtime = runtime,
        .sink = sink,
        .site = {loop,
                 runtime->channel,
                 options->plan,
                 recorder,
                 names_create(recorder, &runtime->process),
                 {capture, on_feed_started, on_begun, on_feed_ended, cares, observe},
                 options->timeout_ns},
        .own = {recorder},
        .lookout = {options->stopping_event, plan_find_role(options->plan, SESSION_EXCEPTIONS) >= 0,
                    &capture->listener.messenger},
        .tick = watch_period(loop, RECORDER_TICK_NS, on_tick, capture),
        .duration = watch_timer(loop, on_duration, capture),
        .nudge = watch_timer(loop, end_if_done, capture),
    };
    accounts_init(&capture->accounts, &capture->own, &runtime->process);
    struct error *err = start(capture);
    if (err)
        capture_destroy(capture);
    else
        *out = capture;
    return err;
}

void capture_destroy(struct capture *capture)
{
    if (!capture)
        return;
    for (size_t i = 0; i < COUNT_OF(capture->feeds); i++)
        feed_destroy(capture->feeds[i]);
    sampler_destroy(capture->sampler);
    watch_destroy(capture->tick);
    watch_destroy(capture->duration);
    watch_destroy(capture->nudge);
    accounts_deinit(&capture->accounts);
    own_deinit(&capture->own);
    names_destroy(capture->site.names);
    recorder_destroy(capture->site.recorder);
    error_destroy(capture->failure);
    free(capture);
}

struct capture_status capture_status(const struct capture *capture)
{
    int64_t until_ns = capture->reason ? capture->stopped_ns : now_ns(capture);
    return (struct capture_status){
        .elapsed_ns = capture->started_ns ? MAX_OF(until_ns - capture->started_ns, 0) : 0,
        .bytes = capture->sink->size,
        .totals = recorder_totals(capture->site.recorder),
        .sampler_pause_ns = capture->site.sampler_pause_ns,
        .reason = capture->reason,
    };
}

struct own *capture_own(struct capture *capture)
{
    return &capture->own;
}

void capture_record_accounts(struct capture *capture)
{
    accounts_record(&capture->accounts);
}
