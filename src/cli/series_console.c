#include "cli/series_console.h"

#include "cli/console.h"
#include "cli/trigger_options.h"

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

struct error *series_console_wait(struct series_console *console, const struct rounds_options *options,
                                  int64_t timeout_ns, bool *out_is_due)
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
    *out_is_due = console->is_due;
    return STEAL(console->failure);
}
