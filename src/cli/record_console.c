#include "cli/record_console.h"

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/show.h"

struct show {
    struct loop *loop;
    struct record_options options;
    struct record *record;
    bool has_keyboard, started, warned_of_loss;
    struct error *outcome;
};

static void on_started(void *context, const struct process *process)
{
    struct show *show = context;
    const struct record_options *options = &show->options;
    const struct plan *plan = record_plan(show->record);
    show->started = true;

    const char *burden = plan_burden(plan);
    if (burden && !options->duration_ns && !options->stopping_provider && !options->target.launch.command)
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
    console_line("%s. %s stops it.", buffer_text(&line), show->has_keyboard ? "Enter or Ctrl+C" : "Ctrl+C or SIGTERM");
}

static void on_progress(void *context)
{
    struct show *show = context;
    if (!show->started)
        return;
    struct capture_status status = record_status(show->record);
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

static void on_stop(void *context, const char *reason)
{
    struct show *show = context;
    if (show->started)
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

// Signals have their usual effect again when this returns.
static struct error *run_to_end(struct show *show)
{
    struct interrupt_listener interrupt = {show, on_stop, on_abort};
    AUTO(interrupts) struct interrupts *interrupts = interrupts_create(show->loop, show->has_keyboard, &interrupt);
    struct record_listener listener = {show, on_started, on_done, {console_deliver}};
    TRY(record_create(show->loop, &show->options, &listener, &show->record));
    struct watch *progress = watch_period(show->loop, NS_PER_SECOND / 2, on_progress, show);
    loop_run(show->loop);
    watch_destroy(progress);
    console_progress_end();
    return STEAL(show->outcome);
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
    console_line("Trace %s: %s, %s events, %s, in %s", whole ? "completed" : "kept",
                 format_duration(status.elapsed_ns).text, format_count((int64_t)status.totals.events).text,
                 format_size((int64_t)status.bytes).text,
                 text_equal(record_path(record), "-") ? "standard output" : record_path(record));
}

static struct error *convert(const char *trace, enum convert_format format)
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
}

// Makes the most of a trace that exists, however its recording ended.
static struct error *wrap_up(struct record *record, enum convert_format format, bool whole)
{
    TRY(record_pack(record));
    summarize(record, whole);
    if (file_is_stream(record_path(record)))
        return NULL;
    if (format != CONVERT_NETTRACE)
        TRY(convert(record_path(record), format));
    suggest_report(record);
    return NULL;
}

struct error *record_console_run(const struct record_options *options, enum convert_format format, int *out_exit_code)
{
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    bool has_keyboard =
        interrupts_have_keyboard() && !(options->target.launch.command && options->target.launch.show_output);
    struct show show = {loop, *options, .has_keyboard = has_keyboard};
    show.options.target.launch.stdin_taken = has_keyboard;

    AUTO(error) struct error *err = run_to_end(&show);
    AUTO(record) struct record *record = show.record;
    if (!record)
        return STEAL(err);
    if (record_status(record).bytes)
        TRY(wrap_up(record, format, !err));

    // The code of a command that ended by itself comes first, unless it would hide that the recording failed.
    bool app_ended = record_status(record).bytes && text_equal(record_status(record).reason, REASON_TARGET_EXITED);
    if (!record_exit_code(record, out_exit_code) || !err || !(*out_exit_code || app_ended))
        return STEAL(err);
    if (app_ended)
        console_warning("%s", err->message);
    else
        console_error(err);
    return NULL;
}
