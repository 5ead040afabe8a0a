#include "jobs/record.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/own.h"
#include "capture/triggers/tripwire.h"
#include "jobs/trace_file.h"
#include "jobs/visit.h"

// One trace, from its beginning until the next one's.
struct take {
    struct trace_file file;
    struct capture *capture;
    struct tripwire *tripwire;
    int64_t unix_ns; // of its latest trigger, or else of its beginning
    bool has_ended;  // its capture
};

struct record {
    struct loop *loop;
    struct record_options options;
    struct record_listener listener;
    struct plan plan;
    struct event_match stopping_event;
    struct visit *visit;
    struct runtime *runtime;
    struct rounds *rounds;
    struct take take;
    struct watch *nudge;
    unsigned completed; // traces
    bool lost_process;
    struct error *failure; // the first
};

static void take_deinit(struct take *take)
{
    tripwire_destroy(take->tripwire);
    capture_destroy(take->capture);
    trace_file_deinit(&take->file);
    *take = (struct take){0};
}

static bool has_stop_conditions(const struct record *record)
{
    return record->options.stop_when->all.count;
}

static bool has_start_conditions(const struct record *record)
{
    return record->options.rounds.start_when->all.count;
}

// Once the capture and its tripwire have both ended.
static void end_take(void *context)
{
    struct record *record = context;
    bool is_complete = !record->failure && record_status(record).bytes;
    if (is_complete && rounds_are_series(&record->options.rounds) && record->listener.completed) {
        error_keep_first(&record->failure, record->listener.completed(record->listener.context));
        take_deinit(&record->take);
    }
    record->completed += is_complete;
    if (record->failure || record->lost_process)
        rounds_stop(record->rounds);
    rounds_next(record->rounds);
}

static void tell_waiting(const struct record *record, const struct conditions *conditions, int64_t delay_ns)
{
    if (record->listener.waiting)
        record->listener.waiting(record->listener.context, conditions, &record->runtime->process, delay_ns);
}

static void tell_fired(struct record *record, const struct condition *condition, const char *evidence)
{
    record->take.unix_ns = clock_unix_ns();
    if (condition && record->listener.fired)
        record->listener.fired(record->listener.context, condition, evidence);
}

static void on_armed(void *context)
{
    struct record *record = context;
    tell_waiting(record, record->options.stop_when, 0);
}

static void on_tripped(void *context, const struct condition *condition, const char *evidence)
{
    struct record *record = context;
    if (record->take.file.is_ring)
        ring_hold(record->take.file.sink, recorder_now_ns(capture_own(record->take.capture)->recorder));
    tell_fired(record, condition, evidence);
}

static void on_tripwire_ended(void *context, struct error *err)
{
    struct record *record = context;
    tripwire_destroy(STEAL(record->take.tripwire));
    if (err && record_status(record).bytes)
        err->kind = ERROR_PARTIAL;
    error_keep_first(&record->failure, err);
    watch_schedule(record->nudge, 0);
}

static bool cares(void *context, const struct event_type *type)
{
    const struct record *record = context;
    return conditions_care(record->options.stop_when, type) ||
           (record->listener.cares && record->listener.cares(record->listener.context, type));
}

static void observe(void *context, const struct event *event)
{
    const struct record *record = context;
    if (record->take.tripwire)
        tripwire_observe(record->take.tripwire, event);
    if (record->listener.observe)
        record->listener.observe(record->listener.context, event);
}

// Without a condition to start it, the next trace begins at once, so that it has the time before its trigger.
static void on_capture_started(void *context)
{
    struct record *record = context;
    const struct record_options *given = &record->options;
    record->listener.started(record->listener.context, record->runtime);
    if (!has_stop_conditions(record))
        return;
    int64_t delay_ns = record->completed && !has_start_conditions(record) ? given->rounds.cooldown_ns : 0;
    struct tripwire_options options = {given->stop_when, delay_ns, given->after_ns, given->target.timeout_ns};
    struct tripwire_listener listener = {record, on_armed, on_tripped, on_tripwire_ended, record->listener.messenger};
    record->take.tripwire = tripwire_create(record->loop, record->runtime, record->take.capture, &options, &listener);
    if (delay_ns)
        tell_waiting(record, given->stop_when, delay_ns);
}

static void on_capture_ended(void *context, struct error *err)
{
    struct record *record = context;
    record->take.has_ended = true;
    record->lost_process = text_equal(capture_status(record->take.capture).reason, REASON_TARGET_EXITED);
    record->runtime->unborn = false;
    error_keep_first(&record->failure, err);
    if (record->take.tripwire)
        tripwire_stop(record->take.tripwire);
    else
        watch_schedule(record->nudge, 0);
}

static struct error *open_file(struct record *record)
{
    take_deinit(&record->take);
    return trace_file_init(&record->take.file, record->loop, record->options.path, record->options.ring,
                           &record->listener.messenger);
}

static struct error *begin_take(struct record *record)
{
    const struct record_options *given = &record->options;
    if (!record->take.file.sink || record->take.capture)
        TRY(open_file(record));
    struct capture_options options = {
        .plan = &record->plan,
        .stopping_event = &record->stopping_event,
        .duration_ns = given->after_ns && !has_stop_conditions(record) ? given->after_ns : given->duration_ns,
        .timeout_ns = given->target.timeout_ns,
        .buffer_mb = (uint32_t)given->buffer_mb,
        .force = given->force,
        .blocking = given->blocking,
        .resume = given->resume,
        .without_end_rundown = record->take.file.is_ring,
    };
    struct capture_listener listener = {
        record, on_capture_started, on_capture_ended, record->listener.messenger, cares, observe,
    };
    return capture_create(record->loop, record->runtime, record->take.file.sink, &options, &listener,
                          &record->take.capture);
}

static void on_round(void *context, const struct condition *condition, const char *evidence)
{
    struct record *record = context;
    error_keep_first(&record->failure, begin_take(record));
    tell_fired(record, condition, evidence);
    if (!record->take.capture)
        watch_schedule(record->nudge, 0);
    else if (condition)
        OWN_WRITE(capture_own(record->take.capture), OWN_TRIGGERED, 0, {.text = "start"}, {.text = condition->text},
                  {.text = evidence});
}

static void on_waiting(void *context, int64_t delay_ns)
{
    struct record *record = context;
    tell_waiting(record, record->options.rounds.start_when, delay_ns);
}

static void on_rounds_ended(void *context, struct error *err, bool process_exited)
{
    struct record *record = context;
    record->lost_process |= process_exited;
    error_keep_first(&record->failure, err);
    if (!record->failure && !record->completed)
        record->failure = error_create(ERROR_UNREACHABLE, "%s before %s, so nothing was recorded",
                                       process_exited ? "the process exited" : "stopped",
                                       has_start_conditions(record) ? "any condition held" : "the recording began");
    if (record->failure && record->completed)
        record->failure->kind = ERROR_PARTIAL;
    visit_end(record->visit, STEAL(record->failure), record->lost_process);
}

static struct error *on_found(void *context, struct runtime *runtime)
{
    struct record *record = context;
    struct rounds_options options = record->options.rounds;
    struct rounds_listener listener = {record, on_waiting, on_round, on_rounds_ended, record->listener.messenger};
    int64_t timeout_ns = record->options.target.timeout_ns;
    options.cooldown_ns = has_start_conditions(record) ? options.cooldown_ns : 0;
    record->runtime = runtime;
    plan_suit_runtime(&record->plan, runtime->process.runtime);
    record->rounds = rounds_create(record->loop, runtime, &options, timeout_ns, &listener);
    if (has_start_conditions(record) && record->options.resume) {
        runtime_resume(runtime, timeout_ns);
        runtime->unborn = false;
    }
    return NULL;
}

static void on_done(void *context, struct error *err)
{
    struct record *record = context;
    record->listener.done(record->listener.context, err);
}

static bool is_capturing(const struct record *record)
{
    return record->take.capture && !record->take.has_ended;
}

void record_stop(struct record *record, const char *reason)
{
    if (!visit_interrupt(record->visit))
        return;
    rounds_stop(record->rounds);
    if (is_capturing(record))
        capture_stop(record->take.capture, reason);
}

void record_abort(struct record *record)
{
    record_stop(record, "signal");
    if (is_capturing(record))
        capture_abort(record->take.capture);
    visit_kill_command(record->visit);
}

bool record_mark_trigger(struct record *record, const char *condition, const char *evidence)
{
    if (!is_capturing(record))
        return false;
    struct own *own = capture_own(record->take.capture);
    int64_t now_ns = record->take.file.is_ring ? recorder_now_ns(own->recorder) : 0;
    if (record->take.file.is_ring)
        ring_hold(record->take.file.sink, now_ns);
    OWN_WRITE(own, OWN_TRIGGERED, now_ns, {.text = now_ns ? "stop" : "start"}, {.text = condition}, {.text = evidence});
    return true;
}

static struct error *check_timing(const struct record *record)
{
    const struct record_options *options = &record->options;
    bool has_cue = has_stop_conditions(record) || options->stopping_provider;
    TRY(rounds_check(&options->rounds, has_cue));
    if (options->after_ns && !has_stop_conditions(record) && (!has_start_conditions(record) || options->duration_ns))
        return error_hint(error_create(ERROR_INPUT, "--after is how long to go on once a condition has fired"),
                          "give it with --stop-when, or with --start-when in place of --duration");
    if (!rounds_are_series(&options->rounds))
        return NULL;
    if (!has_cue && !options->duration_ns && !options->after_ns)
        return error_hint(error_create(ERROR_INPUT, "nothing ends the first trace of the series"),
                          "add --duration, such as --duration 30s, or --stop-when");
    if (file_is_stream(options->path))
        return error_hint(error_create(ERROR_INPUT, "several traces cannot share one stream"),
                          "give --output a file's name");
    return NULL;
}

static struct error *make_plan(struct record *record)
{
    const struct record_options *options = &record->options;
    AUTO_ARRAY struct provider_list needs = {0};
    conditions_add_providers(options->stop_when, true, &needs);
    if (options->request.needs)
        array_each (need, options->request.needs)
            *array_push(&needs) = *need;
    struct plan_request request = options->request;
    request.needs = &needs;
    request.is_continuous |= options->ring.last_ns || options->ring.max_bytes;
    TRY(plan_init(&record->plan, &request));
    TRY(event_match_init(&record->stopping_event, options->stopping_provider, options->stopping_event,
                         options->stopping_fields));
    if (options->stopping_provider && !plan_has_provider(&record->plan, options->stopping_provider))
        return error_hint(error_create(ERROR_INPUT, "the stopping event can never come: %s is not recorded",
                                       options->stopping_provider),
                          "add it to --providers");
    return NULL;
}

// The file comes first, so that one that cannot be written is found out before any wait.
static struct error *start(struct record *record)
{
    TRY(make_plan(record));
    TRY(check_timing(record));
    if (record->options.ring.last_ns && has_start_conditions(record) && !has_stop_conditions(record))
        messenger_say(&record->listener.messenger, MESSAGE_WARNING,
                      "nothing is recorded before --start-when fires; for --last to keep what led up to it, give the "
                      "condition as --stop-when");
    TRY(target_check_resume(&record->options.target, record->options.resume));
    TRY(open_file(record));
    struct visit_listener listener = {record, on_found, on_done, record->listener.messenger};
    return visit_create(record->loop, &record->options.target, &listener, &record->visit);
}

struct error *record_create(struct loop *loop, const struct record_options *options,
                            const struct record_listener *listener, struct record **out)
{
    static const struct conditions none = {0};
    AUTO(record) struct record *record = NEW(struct record);
    *record = (struct record){loop, *options, *listener, .nudge = watch_timer(loop, end_take, record)};
    if (!options->stop_when)
        record->options.stop_when = &none;
    if (!options->rounds.start_when)
        record->options.rounds = (struct rounds_options){&none, 1};
    TRY(start(record));
    *out = STEAL(record);
    return NULL;
}

void record_destroy(struct record *record)
{
    if (!record)
        return;
    take_deinit(&record->take);
    rounds_destroy(record->rounds);
    visit_destroy(record->visit);
    watch_destroy(record->nudge);
    event_match_deinit(&record->stopping_event);
    plan_deinit(&record->plan);
    error_destroy(record->failure);
    free(record);
}

const struct plan *record_plan(const struct record *record)
{
    return &record->plan;
}

struct capture_status record_status(const struct record *record)
{
    const struct take *take = &record->take;
    struct capture_status status = take->capture ? capture_status(take->capture) : (struct capture_status){0};
    status.bytes = take->file.packed_size ? take->file.packed_size : status.bytes;
    return status;
}

int64_t record_kept_ns(const struct record *record)
{
    const struct trace_file *file = &record->take.file;
    return file->is_ring ? ring_span_ns(file->sink) : record_status(record).elapsed_ns;
}

bool record_lost_process(const struct record *record)
{
    return record->lost_process;
}

bool record_exit_code(const struct record *record, int *out)
{
    return visit_exit_code(record->visit, out);
}

const char *record_path(const struct record *record)
{
    return record->take.file.path;
}

struct error *record_pack(struct record *record)
{
    return trace_file_pack(&record->take.file, rounds_are_series(&record->options.rounds) ? record->take.unix_ns : 0);
}

struct error *record_save_copy(struct record *record, const char *like, char **out_path)
{
    return trace_file_save_copy(&record->take.file, like, out_path);
}
