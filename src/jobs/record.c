#include "jobs/record.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/input.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"

// For a launched command to end in good order.
#define GRACE_NS (5 * NS_PER_SECOND)

struct record {
    struct loop *loop;
    struct record_options options;
    struct record_listener listener;
    struct plan plan;
    struct event_match stopping_event;
    char *path;
    uint64_t packed_size;
    struct sink *sink;
    struct target *target;
    struct runtime *runtime;
    struct capture *capture;
    struct watch *nudge, *grace;

    bool over;     // nothing more will be recorded
    bool unwanted; // a launched command is to end with the recording
    bool command_runs, command_signalled, done;
    int exit_code; // of a command that ended by itself, or -1
    struct error *failure;
};

static void kill_command(void *context)
{
    struct record *record = context;
    record->command_signalled = true;
    target_signal_command(record->target, SIGKILL);
}

// Decides what comes next, whenever something has ended.
static void settle(void *context)
{
    struct record *record = context;
    if (!record->over || record->done)
        return;
    if (!record->command_runs) {
        record->done = true;
        watch_enable(record->grace, false);
        record->listener.done(record->listener.context, STEAL(record->failure));
    } else if (record->unwanted && !record->command_signalled) {
        record->command_signalled = true;
        target_signal_command(record->target, SIGTERM);
        watch_schedule(record->grace, GRACE_NS);
    }
}

static void end_recording(struct record *record, struct error *err)
{
    if (record->over)
        error_destroy(err);
    else
        record->failure = err;
    record->over = true;
    watch_schedule(record->nudge, 0);
}

static void on_failed(void *context, struct error *err)
{
    struct record *record = context;
    record->unwanted = true;
    end_recording(record, err);
}

static void on_capture_ended(void *context, struct error *err)
{
    struct record *record = context;
    record->unwanted |= !text_equal(capture_status(record->capture).reason, REASON_TARGET_EXITED);
    end_recording(record, err);
}

static void on_capture_started(void *context)
{
    struct record *record = context;
    record->listener.started(record->listener.context, &record->runtime->process);
}

static void on_found(void *context, struct runtime *runtime)
{
    struct record *record = context;
    const struct record_options *given = &record->options;
    struct capture_options options = {
        .plan = &record->plan,
        .stopping_event = &record->stopping_event,
        .duration_ns = given->duration_ns,
        .timeout_ns = given->target.timeout_ns,
        .buffer_mb = (uint32_t)given->buffer_mb,
        .force = given->force,
        .blocking = given->blocking,
        .resume = given->resume,
    };
    struct capture_listener listener = {record, on_capture_started, on_capture_ended, record->listener.messenger};
    record->runtime = runtime;
    plan_suit_runtime(&record->plan, runtime->process.runtime);
    struct error *err =
        record->over ? NULL
                     : capture_create(record->loop, runtime, record->sink, &options, &listener, &record->capture);
    if (err)
        on_failed(record, err);
}

static void on_command_ended(void *context, int exit_code)
{
    struct record *record = context;
    record->command_runs = false;
    if (!record->unwanted)
        record->exit_code = exit_code;
    if (record->capture) // the app may outlive a script that started it, and is then recorded to its own end
        watch_schedule(record->nudge, 0);
    else
        end_recording(record,
                      error_hint(error_create(ERROR_UNREACHABLE,
                                              "the command ended with code %d, and had started no .NET app", exit_code),
                                 "--show-child-io shows what it printed"));
}

void record_stop(struct record *record, const char *reason)
{
    record->unwanted = true;
    if (record->capture && !record->over)
        capture_stop(record->capture, reason);
    else
        end_recording(record, error_create(ERROR_UNREACHABLE, "stopped before the recording began"));
}

void record_abort(struct record *record)
{
    record_stop(record, "signal");
    if (record->capture && !record->over)
        capture_abort(record->capture);
    kill_command(record);
}

// Compression comes after the stop, so that a crash leaves a file that anything can read.
static char *plain_name(const char *path)
{
    size_t length = output_uncompressed_length(path);
    if (!path[length] || file_is_stream(path))
        return xstrdup(path);
    AUTO_FREE char *plain = xstrndup(path, length);
    return access(plain, F_OK) < 0 && *text_basename(plain) ? STEAL(plain) : xasprintf("%s.plain", path);
}

static struct error *check_request(struct record *record)
{
    const struct record_options *options = &record->options;
    TRY(plan_init(&record->plan, &options->request));
    TRY(event_match_init(&record->stopping_event, options->stopping_provider, options->stopping_event,
                         options->stopping_fields));
    if (options->stopping_provider && !plan_has_provider(&record->plan, options->stopping_provider))
        return error_hint(error_create(ERROR_INPUT, "the stopping event can never come: %s is not recorded",
                                       options->stopping_provider),
                          "add it to --providers");
    if (options->target.launch.command && !options->resume)
        return error_hint(error_create(ERROR_INPUT, "--resume-runtime:false would leave the command waiting forever"),
                          "start the program yourself, and use --diagnostic-port");
    return NULL;
}

static struct error *start(struct record *record)
{
    TRY(check_request(record));
    if (file_is_stream(record->path))
        TRY(sink_create_stream(record->loop, record->path, &record->sink));
    else
        TRY(sink_create_file(record->path, &record->listener.messenger, &record->sink));
    struct target_listener listener = {record, on_found, on_failed, on_command_ended, record->listener.messenger};
    return target_create(record->loop, &record->options.target, &listener, &record->target);
}

struct error *record_create(struct loop *loop, const struct record_options *options,
                            const struct record_listener *listener, struct record **out)
{
    AUTO(record) struct record *record = NEW(struct record);
    *record = (struct record){
        .loop = loop,
        .options = *options,
        .listener = *listener,
        .path = plain_name(options->path),
        .nudge = watch_timer(loop, settle, record),
        .grace = watch_timer(loop, kill_command, record),
        .command_runs = options->target.launch.command != NULL,
        .exit_code = -1,
    };
    TRY(start(record));
    *out = STEAL(record);
    return NULL;
}

void record_destroy(struct record *record)
{
    if (!record)
        return;
    capture_destroy(record->capture);
    target_destroy(record->target);
    sink_destroy(record->sink);
    watch_destroy(record->nudge);
    watch_destroy(record->grace);
    event_match_deinit(&record->stopping_event);
    plan_deinit(&record->plan);
    error_destroy(record->failure);
    free(record->path);
    free(record);
}

const struct plan *record_plan(const struct record *record)
{
    return &record->plan;
}

struct capture_status record_status(const struct record *record)
{
    struct capture_status status = record->capture ? capture_status(record->capture) : (struct capture_status){0};
    status.bytes = record->packed_size ? record->packed_size : status.bytes;
    return status;
}

bool record_exit_code(const struct record *record, int *out)
{
    *out = MAX_OF(record->exit_code, 0);
    return record->exit_code >= 0;
}

const char *record_path(const struct record *record)
{
    return record->path;
}

static struct error *compress(const char *from, const char *to, const struct messenger *messenger)
{
    AUTO(input) struct input *input = NULL;
    AUTO(output) struct output *output = NULL;
    TRY(input_open(from, &input));
    TRY(output_open(to, &output));
    for (struct cursor bytes; !output->failed && (bytes = input_read(input), cursor_left(&bytes));) {
        buffer_put(&output->buffer, bytes.at, cursor_left(&bytes));
        output_pace(output);
    }
    if (input_fault(input))
        return error_create(ERROR_PARTIAL, "cannot read %s: %s", from, input_fault(input));
    TRY(sink_set_aside(to, messenger));
    return output_commit(output);
}

struct error *record_pack(struct record *record)
{
    const char *wanted = record->options.path;
    if (text_equal(record->path, wanted) || !record->sink->size)
        return NULL;
    struct error *err = compress(record->path, wanted, &record->listener.messenger);
    if (err) {
        err->kind = ERROR_PARTIAL;
        return error_wrap(err, "cannot compress the trace, so it stays in %s", record->path);
    }
    unlink(record->path);
    free(record->path);
    record->path = xstrdup(wanted);
    struct stat status;
    record->packed_size = stat(wanted, &status) == 0 ? (uint64_t)status.st_size : 0;
    return NULL;
}
