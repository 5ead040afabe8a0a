// Microsoft's verb for a recording with the kernel's samples. For one process, that is `collect --sampler kernel`.
#include "cli/commands.h"
#include "cli/record_console.h"
#include "cli/target_options.h"

struct collect_linux_args {
    struct target_args target;
    struct record_options record;
    const char *perf_events;
    bool probe;
};

#define FIELD(name) offsetof(struct collect_linux_args, name)

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, FIELD(record.path), "FILE", "where to write (trace.nettrace)"},
    {"duration", 0, OPTION_DURATION, FIELD(record.duration_ns), "DURATION", "stop after this long"},
    {"profile", 0, OPTION_TEXT, FIELD(record.request.profiles), "NAME,...", "as for collect"},
    {"providers", 0, OPTION_TEXT, FIELD(record.request.providers), "LIST", "as for collect"},
    {"clrevents", 0, OPTION_TEXT, FIELD(record.request.runtime_keywords), "NAME+...", "as for collect"},
    {"clreventlevel", 0, OPTION_TEXT, FIELD(record.request.runtime_level), "LEVEL", "as for collect"},
    // Known by name, so that a script gets the reason and not a complaint about its syntax.
    {"perf-events", 0, OPTION_TEXT, FIELD(perf_events), "VALUE"},
    {"probe", 0, OPTION_FLAG, FIELD(probe)},
    {0},
};

static struct error *refuse(const struct invocation *call, const char *what)
{
    return error_hint(error_create(ERROR_UNSUPPORTED, "`%s` is not supported %s", call->name, what),
                      "record one process: clrlens trace collect -p PID");
}

static bool has_cpu_samples(struct plan_request request)
{
    SCOPED(plan) struct plan plan;
    AUTO(error) struct error *err = plan_init(&plan, &request);
    return plan.samples_cpu;
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct collect_linux_args *args = arguments;
    if (args->perf_events || args->probe)
        return refuse(call, args->probe ? "with --probe" : "with --perf-events");
    if (!args->target.spec.pid && !args->target.spec.name)
        return refuse(call, "without -p or -n: clrlens makes no recording of the whole machine");
    struct record_options record = args->record;
    TRY(target_args_resolve(&args->target, call, &record.target));
    record.request.sampler = has_cpu_samples(record.request) ? SAMPLER_KERNEL : SAMPLER_AUTO;
    return record_console_run(&record, CONVERT_NETTRACE, &call->exit_code);
}

static const struct collect_linux_args defaults = {
    .target = TARGET_ARGS_DEFAULTS,
    .record = {.path = "trace.nettrace", .buffer_mb = 256, .resume = true},
};

const struct command trace_collect_linux_command = {
    .name = "collect-linux",
    .summary = "the same as collect --sampler kernel",
    .groups = (const struct option_group[]){{"Process", target_options, FIELD(target)}, {"Recording", options}, {0}},
    .args_size = sizeof(struct collect_linux_args),
    .defaults = &defaults,
    .run = run,
};
