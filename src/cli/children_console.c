#include "cli/children_console.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "jobs/record_children.h"

struct show {
    struct loop *loop;
    struct children *children;
    size_t files, failures;
    struct error *outcome;
};

// A child that is killed leaves a sound file, and its parent decides whether that is a failure.
static void on_recorded(void *context, const char *name, const struct record *record, struct error *err)
{
    struct show *show = context;
    struct capture_status status = record ? record_status(record) : (struct capture_status){0};
    if (err && status.bytes && status.reason && text_equal(status.reason, REASON_TARGET_EXITED)) {
        console_warning("%s: %s", name, err->message);
    } else if (err) {
        show->failures++;
        err = error_wrap(err, "cannot record %s%s", name, status.bytes ? " to its end" : "");
        console_error(err);
    }
    error_destroy(err);
    if (status.totals.lost)
        console_warning("%s events of %s were lost; record fewer, or give a larger --buffersize",
                        format_count((int64_t)status.totals.lost).text, name);
    if (!status.bytes)
        return;
    show->files++;
    console_line("Recorded %s: %s, %s, in %s", name, format_duration(status.elapsed_ns).text,
                 format_size((int64_t)status.bytes).text, record_path(record));
}

static void on_done(void *context, struct error *err)
{
    struct show *show = context;
    show->outcome = err;
    loop_quit(show->loop);
}

static void on_stop(void *context, const char *reason)
{
    console_line("Stopping. Ctrl+C or another signal stops at once, and keeps what has been recorded.");
    children_stop(((struct show *)context)->children, reason);
}

static void on_abort(void *context)
{
    children_abort(((struct show *)context)->children);
}

static struct error *conclude(const struct show *show, const char *folder, const char *filter)
{
    SCOPED(buffer) struct buffer word = {0};
    text_put_shell_word(&word, folder);
    if (show->files)
        console_line("%zu trace%s in %s. Compare two runs with: clrlens diff BEFORE %s", show->files,
                     show->files > 1 ? "s" : "", folder, buffer_text(&word));
    if (show->failures)
        return error_create(ERROR_PARTIAL, "%zu of the recordings failed", show->failures);
    if (show->files)
        return NULL;
    return error_hint(error_create(ERROR_UNREACHABLE, "the command started no .NET app%s%s",
                                   *filter ? " whose name matches " : "", filter),
                      *filter ? "--children alone records them all" : "--show-child-io shows what it printed");
}

struct error *children_console_run(const struct record_options *options, const char *filter, int *out_exit_code)
{
    AUTO(pattern) struct pattern *pattern = NULL;
    if (*filter)
        TRY(error_wrap(pattern_create(filter, &pattern), "bad value for --children"));
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    struct show show = {loop};
    struct interrupt_listener interrupt = {&show, on_stop, on_abort};
    AUTO(interrupts) struct interrupts *interrupts = interrupts_create(loop, false, &interrupt);
    struct children_listener listener = {&show, on_recorded, on_done, {console_deliver}};
    TRY(children_create(loop, options, pattern, &listener, &show.children));
    AUTO(children) struct children *children = show.children;
    console_line("Recording each .NET process that the command starts. Ctrl+C or SIGTERM stops it.");
    loop_run(loop);
    TRY(show.outcome);

    // The command's own failure comes first, and its success must not hide ours.
    AUTO(error) struct error *err = conclude(&show, options->path, filter);
    if (!children_exit_code(children, out_exit_code) || !*out_exit_code)
        return STEAL(err);
    if (err)
        console_error(err);
    return NULL;
}
