#include "cli/series_console.h"

#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/trigger_options.h"

enum { MOST_FAILURES_IN_A_ROW = 3 };

static void on_signal(void *context)
{
    struct series_console *console = context;
    console->is_stopped = true;
    loop_quit(console->loop);
}

static void on_stop(void *context, const char *reason)
{
    (void)reason;
    on_signal(context);
}

static void on_found(void *context, struct runtime *runtime)
{
    struct series_console *console = context;
    console->runtime = runtime;
    loop_quit(console->loop);
}

static void on_failed(void *context, struct error *err)
{
    struct series_console *console = context;
    console->failure = err;
    loop_quit(console->loop);
}

struct error *series_console_init(struct series_console *console, const struct target_spec *spec)
{
    TRY(loop_create(&console->loop));
    console->interrupts =
        interrupts_create(console->loop, false, &(struct interrupt_listener){console, on_stop, on_signal});
    struct target_listener listener = {console, on_found, on_failed, .messenger = {console_deliver}};
    TRY(target_create(console->loop, spec, &listener, &console->target));
    loop_run(console->loop);
    TRY(STEAL(console->failure));
    return console->runtime ? NULL : error_create(ERROR_UNREACHABLE, "stopped before the process was reached");
}

void series_console_deinit(struct series_console *console)
{
    rounds_destroy(console->rounds);
    target_destroy(console->target);
    interrupts_destroy(console->interrupts);
    loop_destroy(console->loop);
}

static void on_waiting(void *context, int64_t delay_ns)
{
    struct series_console *console = context;
    trigger_tell_waiting(console->conditions, &console->runtime->process, delay_ns);
}

static void on_due(void *context, const struct condition *condition, const char *evidence)
{
    struct series_console *console = context;
    if (condition)
        trigger_tell_fired(condition, evidence);
    console->is_due = true;
    loop_quit(console->loop);
}

static void on_rounds_ended(void *context, struct error *err, bool process_exited)
{
    ((struct series_console *)context)->process_exited = process_exited;
    on_failed(context, err);
}

// `is_due` is then false if none will be.
static struct error *wait_for_next(struct series_console *console, const struct rounds_options *options,
                                   int64_t timeout_ns)
{
    struct rounds_listener listener = {console, on_waiting, on_due, on_rounds_ended, {console_deliver}};
    console->conditions = options->start_when;
    console->is_due = false;
    if (console->rounds)
        rounds_next(console->rounds);
    else
        console->rounds = rounds_create(console->loop, console->runtime, options, timeout_ns, &listener);
    if (!console->is_stopped)
        loop_run(console->loop);
    return STEAL(console->failure);
}

struct series_score {
    int64_t taken, failed, failed_in_a_row;
    enum error_kind last_failure;
};

static struct error *take_all(struct series_console *console, const struct series_plan *series,
                              struct series_score *score)
{
    for (;;) {
        TRY(wait_for_next(console, series->rounds, series->timeout_ns));
        if (!console->is_due)
            return NULL;
        AUTO(error) struct error *err = series->take(series->context);
        if (!err) {
            score->taken++;
            score->failed_in_a_row = 0;
            continue;
        }
        if (!rounds_are_series(series->rounds) || console->is_stopped || err->kind == ERROR_INPUT ||
            err->kind == ERROR_UNSUPPORTED || ++score->failed_in_a_row == MOST_FAILURES_IN_A_ROW)
            return STEAL(err);
        score->failed++;
        score->last_failure = err->kind;
        console_error(err);
    }
}

struct error *series_console_run(struct series_console *console, const struct series_plan *series)
{
    struct series_score score = {0};
    struct error *err = take_all(console, series, &score);
    if (!err && !score.taken && !score.failed)
        return error_create(ERROR_UNREACHABLE, "%s before a %s was taken",
                            console->process_exited ? "the process exited" : "stopped", series->noun);
    if (!err && console->process_exited)
        console_note("the process has exited");
    if (!err && score.failed)
        err = error_create(score.last_failure, "%s of %s %ss failed", format_count(score.failed).text,
                           format_count(score.failed + score.taken).text, series->noun);
    if (err && score.taken)
        err->kind = ERROR_PARTIAL;
    return err;
}

char *series_timed_name(const char *before, const char *after, const char *extension)
{
    char now[32];
    struct tm local;
    strftime(now, sizeof now, "%Y%m%d_%H%M%S", localtime_r(&(time_t){time(NULL)}, &local));
    char *name = xasprintf("%s%s%s%s", before, now, after, extension);
    for (unsigned copy = 2; access(name, F_OK) == 0; copy++) {
        free(name);
        name = xasprintf("%s%s%s_%u%s", before, now, after, copy, extension);
    }
    return name;
}
