#include "cli/counters_run.h"

#include "cli/interrupts.h"
#include "jobs/visit.h"
#include "model/known_counters.h"

#define FIELD(name) offsetof(struct counters_args, name)

const struct option_spec counters_options[] = {
    {"counters", 0, OPTION_LIST, FIELD(counters), "LIST",
     "Meters and EventSources, each whole or as Provider[name,name] (System.Runtime)"},
    {"refresh-interval", 0, OPTION_INTEGER, FIELD(settings.interval_s), "SECONDS", "between two values (1)", .min = 1,
     .max = 86400},
    {"duration", 0, OPTION_DURATION, FIELD(duration_ns), "DURATION", "stop after this long: 30s, 5m, 00:02:00"},
    {"maxTimeSeries", 0, OPTION_INTEGER, FIELD(settings.max_series), "N",
     "the most series that the process keeps for us (1000)", "max-time-series", .min = 1, .max = INT32_MAX},
    {"maxHistograms", 0, OPTION_INTEGER, FIELD(settings.max_histograms), "N", "the most histograms among them (10)",
     "max-histograms", .min = 0, .max = INT32_MAX},
    {"resume-runtime", 0, OPTION_FLAG, FIELD(resume), NULL,
     "let a runtime go on that waits at its start; --resume-runtime:false leaves it waiting"},
    {0},
};

struct counters_run {
    struct loop *loop;
    const struct counters_args *args;
    const struct counters_consumer *consumer;
    struct counter_choice choice;
    struct visit *visit;
    struct runtime *runtime;
    struct counter_watch *watch;
    struct watch *duration;
    bool stopped;
    struct error *failure;
};

static void counters_run_deinit(struct counters_run *run)
{
    counter_watch_destroy(run->watch);
    visit_destroy(run->visit);
    watch_destroy(run->duration);
    counter_choice_deinit(&run->choice);
    error_destroy(run->failure);
}

void counters_run_stop(struct counters_run *run)
{
    run->stopped = true;
    if (visit_interrupt(run->visit))
        counter_watch_stop(run->watch);
}

static void on_stop(void *context, const char *reason)
{
    (void)reason;
    counters_run_stop(context);
}

static void on_duration(void *context)
{
    counters_run_stop(context);
}

static void on_abort(void *context)
{
    struct counters_run *run = context;
    visit_end(run->visit, NULL, false);
    visit_kill_command(run->visit);
}

static void on_reading(void *context, const struct reading *reading)
{
    const struct counters_consumer *consumer = ((struct counters_run *)context)->consumer;
    consumer->reading(consumer->context, reading);
}

static void on_heard(void *context)
{
    struct counters_run *run = context;
    if (!run->failure && (run->failure = run->consumer->flush(run->consumer->context)))
        counters_run_stop(run);
}

// The values of the last interval are due at the very end of the duration, so they get a moment to come.
static void on_started(void *context)
{
    struct counters_run *run = context;
    if (run->args->duration_ns)
        watch_schedule(run->duration, run->args->duration_ns + 150 * NS_PER_MS);
    run->consumer->started(run->consumer->context, run, &run->runtime->process);
    on_heard(run);
}

static void on_ended(void *context, struct error *err)
{
    struct counters_run *run = context;
    bool app_ended = !err && !run->stopped;
    if (app_ended)
        messenger_say(&run->consumer->messenger, MESSAGE_NOTE, "the process has exited");
    watch_enable(run->duration, false);
    visit_end(run->visit, err, app_ended);
}

static struct error *on_found(void *context, struct runtime *runtime)
{
    struct counters_run *run = context;
    const struct counters_args *args = run->args;
    struct counter_watch_options options = {&run->choice, args->settings, args->target.spec.timeout_ns, args->resume};
    struct counter_watch_listener listener = {run,        on_reading, on_ended,
                                              on_started, on_heard,   run->consumer->messenger};
    run->runtime = runtime;
    return counter_watch_create(run->loop, runtime, &options, &listener, &run->watch);
}

static void on_done(void *context, struct error *err)
{
    struct counters_run *run = context;
    error_keep_first(&run->failure, err);
    loop_quit(run->loop);
}

// Older versions of dotnet-counters took the providers as operands.
static struct error *choose(struct counter_choice *choice, const struct counters_args *args,
                            const struct invocation *call)
{
    array_each (text, &args->counters)
        TRY(counter_choice_parse(choice, *text));
    array_each (text, &call->operands)
        TRY(counter_choice_parse(choice, *text));
    if (!choice->wishes.count)
        counter_choice_add(choice, RUNTIME_COUNTERS, NULL);
    return NULL;
}

struct error *counters_run(struct loop *loop, const struct counters_args *args, struct invocation *call,
                           const struct counters_consumer *consumer)
{
    SCOPED(counters_run) struct counters_run run = {loop, args, consumer};
    struct target_spec spec;
    TRY(target_args_resolve(&args->target, call, &spec));
    TRY(target_check_resume(&spec, args->resume));
    TRY(choose(&run.choice, args, call));
    spec.launch.stdin_taken = consumer->takes_stdin;
    spec.launch.stdout_taken = consumer->takes_stdout;

    struct interrupt_listener interrupt = {&run, on_stop, on_abort};
    AUTO(interrupts) struct interrupts *interrupts = interrupts_create(loop, consumer->stops_at_enter, &interrupt);
    run.duration = watch_timer(loop, on_duration, &run);
    TRY(visit_create(loop, &spec, &(struct visit_listener){&run, on_found, on_done, consumer->messenger}, &run.visit));
    loop_run(loop);
    visit_exit_code(run.visit, &call->exit_code);
    return STEAL(run.failure);
}
