#include "cli/record_console.h"

#include <signal.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/show.h"
#include "cli/trigger_options.h"

// Events take up to a second to reach the file.
#define COPY_DELAY_NS NS_PER_SECOND

struct show {
    struct loop *loop;
    struct record_options options;
    enum convert_format format;
    struct record *record;
    struct watch *copy;
    bool has_keyboard, has_waited, wants_copy, warned_of_loss;
    struct error *outcome;
};

static void describe_ring(struct ring_limits ring, struct buffer *line)
{
    if (ring.last_ns || ring.max_bytes)
        buffer_printf(line, ", keeping the last %s%s%s", ring.last_ns ? format_duration(ring.last_ns).text : "",
                      ring.last_ns && ring.max_bytes ? " or " : "",
                      ring.max_bytes ? format_size(ring.max_bytes).text : "");
}

static void on_started(void *context, struct runtime *runtime)
{
    struct show *show = context;
    const struct process *process = &runtime->process;
    const struct record_options *options = &show->options;
    const struct plan *plan = record_plan(show->record);

    const char *burden = plan_burden(plan);
    if (burden && !options->duration_ns && !options->after_ns && !options->stopping_provider &&
        !options->target.launch.command)
        console_warning("%s, and this recording has no limit; --duration sets one", burden);
    if (plan->cost)
        console_note("%s", plan->cost);
    SCOPED(buffer) struct buffer line = {0};
    buffer_printf(&line, "Recording %s%s%s", plan->profiles, *plan->profiles ? " of " : "", process->name);
    if (process->pid)
        buffer_printf(&line, " (pid %d%s%s)", process->pid, process->runtime ? ", .NET " : "",
                      process->runtime ? process->runtime : "");
    if (options->duration_ns)
        buffer_printf(&line, " for %s", format_duration(options->duration_ns).text);
    describe_ring(options->ring, &line);
    console_line("%s. %s stops it.", buffer_text(&line), show->has_keyboard ? "Enter or Ctrl+C" : "Ctrl+C or SIGTERM");
}

static void on_progress(void *context)
{
    struct show *show = context;
    struct capture_status status = record_status(show->record);
    if (!status.elapsed_ns)
        return;
    if (status.totals.lost && !show->warned_of_loss) {
        show->warned_of_loss = true;
        console_warning("the process is dropping events, because they come faster than it can send them");
    }
    long long seconds = status.elapsed_ns / NS_PER_SECOND;
    AUTO_FREE char *lost = xasprintf(", %s lost", format_count((int64_t)status.totals.lost).text);
    console_progress("[%02lld:%02lld:%02lld] %s, %s events%s%s", seconds / 3600, seconds / 60 % 60, seconds % 60,
                     format_size((int64_t)status.bytes).text, format_count((int64_t)status.totals.events).text,
                     status.totals.lost ? lost : "", status.reason ? ", finishing" : "");
}

static void on_waiting(void *context, const struct conditions *conditions, const struct process *process,
                       int64_t delay_ns)
{
    ((struct show *)context)->has_waited = true;
    trigger_tell_waiting(conditions, process, delay_ns);
}

static void on_fired(void *context, const struct condition *condition, const char *evidence)
{
    (void)context;
    trigger_tell_fired(condition, evidence);
}

static void save_copy(void *context)
{
    struct show *show = context;
    AUTO_FREE char *path = NULL;
    const char *like = file_is_stream(show->options.path) ? "trace.nettrace" : show->options.path;
    AUTO(error) struct error *err = record_save_copy(show->record, like, &path);
    show->wants_copy = false;
    if (err)
        console_error(err);
    else
        console_line("Saved a copy in %s", path);
}

static void on_copy_signal(void *context)
{
    struct show *show = context;
    if (!show->wants_copy)
        watch_schedule(show->copy, COPY_DELAY_NS);
    show->wants_copy = true;
}

static void on_stop(void *context, const char *reason)
{
    struct show *show = context;
    if (record_status(show->record).elapsed_ns)
        console_line("Stopping. Ctrl+C or another signal stops at once, and keeps what has been recorded.");
    record_stop(show->record, reason);
}

static void on_abort(void *context)
{
    record_abort(((struct show *)context)->record);
}

static void on_done(void *context, struct error *err)
{
    struct show *show = context;
    show->outcome = err;
    loop_quit(show->loop);
}

static void summarize(const struct record *record, bool whole)
{
    struct capture_status status = record_status(record);
    if (text_equal(status.reason, REASON_TARGET_EXITED))
        console_note("the process has exited");
    if (status.totals.lost)
        console_warning("%s events were lost; record fewer, or give a larger --buffersize",
                        format_count((int64_t)status.totals.lost).text);
    if (status.sampler_pause_ns > 0 && status.elapsed_ns > 0)
        console_note("sampling paused the process for %s in all, %.1f%% of the time",
                     format_duration(status.sampler_pause_ns).text,
                     MIN_OF(100.0 * (double)status.sampler_pause_ns / (double)status.elapsed_ns, 100));
    AUTO_FREE char *content = record_kept_ns(record) < status.elapsed_ns
                                  ? xasprintf("the last %s of %s", format_duration(record_kept_ns(record)).text,
                                              format_duration(status.elapsed_ns).text)
                                  : xasprintf("%s, %s events", format_duration(status.elapsed_ns).text,
                                              format_count((int64_t)status.totals.events).text);
    console_line("Trace %s: %s, %s, in %s", whole ? "completed" : "kept", content,
                 format_size((int64_t)status.bytes).text,
                 text_equal(record_path(record), "-") ? "standard output" : record_path(record));
}

struct error *record_console_convert(const char *trace, enum convert_format format)
{
    AUTO_FREE char *output = convert_output_path(trace, NULL, format);
    AUTO(report) struct report *notes = NULL;
    struct error *err = convert_run(&(struct conversion){trace, output, format}, &notes);
    if (err) {
        err->kind = ERROR_PARTIAL;
        return error_wrap(err, "the trace is in %s, but cannot be converted", trace);
    }
    show_warnings(notes);
    console_line("Conversion complete: %s", output);
    return NULL;
}

static void suggest_report(const struct record *record)
{
    const char *view = record_plan(record)->view;
    SCOPED(buffer) struct buffer path = {0};
    text_put_shell_word(&path, record_path(record));
    console_line("Next: clrlens report %s%s%s", buffer_text(&path), view ? " " : "", view ? view : "");
    if (text_equal(record_status(record).reason, REASON_TRIGGER))
        console_line("      clrlens report %s threads", buffer_text(&path));
}

// Makes the most of a trace that exists, however its recording ended.
static struct error *wrap_up(struct record *record, enum convert_format format, bool whole)
{
    TRY(record_pack(record));
    summarize(record, whole);
    if (file_is_stream(record_path(record)))
        return NULL;
    if (format != CONVERT_NETTRACE)
        TRY(record_console_convert(record_path(record), format));
    suggest_report(record);
    return NULL;
}

static struct error *on_completed(void *context)
{
    struct show *show = context;
    return wrap_up(show->record, show->format, true);
}

// Signals have their usual effect again when this returns.
static struct error *run_to_end(struct show *show)
{
    struct interrupt_listener interrupt = {show, on_stop, on_abort};
    AUTO(interrupts) struct interrupts *interrupts = interrupts_create(show->loop, show->has_keyboard, &interrupt);
    struct record_listener listener = {show,       on_started, on_done,     {console_deliver},
                                       on_waiting, on_fired,   on_completed};
    TRY(record_create(show->loop, &show->options, &listener, &show->record));
    struct watch *progress = watch_period(show->loop, NS_PER_SECOND / 2, on_progress, show);
    struct watch *copy_signal = watch_signal(show->loop, SIGUSR1, on_copy_signal, show);
    show->copy = watch_timer(show->loop, save_copy, show);
    loop_run(show->loop);
    watch_destroy(progress);
    watch_destroy(copy_signal);
    watch_destroy(show->copy);
    console_progress_end();
    return STEAL(show->outcome);
}

struct error *record_console_run(const struct record_options *options, enum convert_format format, int *out_exit_code)
{
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    bool has_keyboard =
        interrupts_have_keyboard() && !(options->target.launch.command && options->target.launch.show_output);
    struct show show = {loop, *options, format, .has_keyboard = has_keyboard};
    show.options.target.launch.stdin_taken = has_keyboard;

    AUTO(error) struct error *err = run_to_end(&show);
    AUTO(record) struct record *record = show.record;
    if (!record)
        return STEAL(err);
    if (record_status(record).bytes)
        TRY(wrap_up(record, format, !err));
    else if (record_lost_process(record) && !err)
        console_note("the process has exited");

    // The code of a command that ended by itself comes first, unless it would hide that the recording failed.
    bool app_ended = record_lost_process(record) && (record_status(record).bytes || show.has_waited);
    if (!record_exit_code(record, out_exit_code) || !err || !(*out_exit_code || app_ended))
        return STEAL(err);
    if (app_ended)
        console_warning("%s", err->message);
    else
        console_error(err);
    return NULL;
}
