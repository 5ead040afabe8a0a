#include "base/file.h"
#include "base/text.h"
#include "cli/children_console.h"
#include "cli/commands.h"
#include "cli/record_console.h"
#include "cli/remote.h"
#include "cli/target_options.h"
#include "cli/trigger_options.h"

struct collect_args {
    struct target_args target;
    struct remote_args remote;
    struct record_options record;
    struct trigger_args trigger;
    struct text_list stop_when;
    enum convert_format format;
    enum { BUFFERING_DROP, BUFFERING_BLOCK } buffering;
    bool rundown;
    const char *children;
};

enum { SMALLEST_RING = 100000 };

#define FIELD(name) offsetof(struct collect_args, name)

static const char *const formats[] = {
    [CONVERT_NETTRACE] = "nettrace", [CONVERT_SPEEDSCOPE] = "speedscope", [CONVERT_CHROMIUM] = "chromium", NULL};
static const char *const buffering_modes[] = {"drop", "block", NULL};

static const struct option_spec children_options[] = {
    {"children", 0, OPTION_OPTIONAL, FIELD(children), "RE",
     "record each .NET process that it starts, or those so named, into the folder that -o names"},
    {0},
};

static const struct option_spec what_options[] = {
    {"profile", 0, OPTION_TEXT, FIELD(record.request.profiles), "NAME,...",
     "profiles from `trace list-profiles` (cpu-sampling, if nothing else is asked for)"},
    {"providers", 0, OPTION_TEXT, FIELD(record.request.providers), "LIST",
     "Name[:KEYWORDS[:LEVEL[:key=value;...]]], separated by commas"},
    {"clrevents", 0, OPTION_TEXT, FIELD(record.request.runtime_keywords), "NAME+...",
     "keywords of the runtime, such as gc+contention+exception"},
    {"clreventlevel", 0, OPTION_TEXT, FIELD(record.request.runtime_level), "LEVEL", "their level (informational)"},
    {"sampler", 0, OPTION_CHOICE, FIELD(record.request.sampler), NULL,
     "the source of CPU samples; auto takes the kernel's where that is allowed", .choices = sampler_names},
    {"frequency", 0, OPTION_INTEGER, FIELD(record.request.frequency_hz), "HZ",
     "the kernel's samples for each second of CPU time (499; 99 with --last or --max-size)", .min = 1, .max = 10000},
    {"rundown", 0, OPTION_FLAG, FIELD(rundown), NULL, "record the names of methods; --rundown:false leaves them out"},
    // For the agent's workers.
    {"continuous", 0, OPTION_FLAG, FIELD(record.request.is_continuous)},
    {"burst-gap", 0, OPTION_DURATION, FIELD(record.request.burst_gap_ns)},
    {0},
};

static const struct option_spec when_options[] = {
    {"duration", 0, OPTION_DURATION, FIELD(record.duration_ns), "DURATION", "stop after this long: 30s, 5m, 00:02:00"},
    {"stopping-event-provider-name", 0, OPTION_TEXT, FIELD(record.stopping_provider), "NAME",
     "stop at the first event of this provider"},
    {"stopping-event-event-name", 0, OPTION_TEXT, FIELD(record.stopping_event), "NAME",
     "only at an event of this name"},
    {"stopping-event-payload-filter", 0, OPTION_TEXT, FIELD(record.stopping_fields), "FIELD:VALUE,...",
     "only at one with these values"},
    {"resume-runtime", 0, OPTION_FLAG, FIELD(record.resume), NULL,
     "let a runtime go on that waits at its start; --resume-runtime:false leaves it waiting"},
    {0},
};

static const struct option_spec flight_options[] = {
    {"stop-when", 0, OPTION_LIST, FIELD(stop_when), "CONDITION", "stop at this, and add every thread's stack"},
    {"after", 0, OPTION_DURATION, FIELD(record.after_ns), "DURATION", "go on for this long after the trigger"},
    {"last", 0, OPTION_DURATION, FIELD(record.ring.last_ns), "DURATION",
     "keep only this much from before the stop; SIGUSR1 saves a copy and goes on"},
    {"max-size", 0, OPTION_SIZE, FIELD(record.ring.max_bytes), "SIZE", "likewise keep only the latest 20MB, 1GiB"},
    {0},
};

static const struct option_spec where_options[] = {
    {"output", 'o', OPTION_TEXT, FIELD(record.path), "FILE",
     "where to write (trace.nettrace); .gz or .zip compresses, and - is standard output"},
    {"format", 0, OPTION_CHOICE, FIELD(format), NULL, "also convert the trace to this", .choices = formats},
    {"buffersize", 0, OPTION_INTEGER, FIELD(record.buffer_mb), "MB",
     "how much the process may buffer before it drops events (256)", .min = 1, .max = 1 << 20},
    {"force", 0, OPTION_FLAG, FIELD(record.force), NULL, "keep that size although the process is short of memory"},
    {"buffering-mode", 0, OPTION_CHOICE, FIELD(buffering), NULL,
     "what a full buffer does to the process's events (drop); block needs .NET 11", .choices = buffering_modes},
    {0},
};

static bool is_standard_output(const char *path)
{
    return text_equal(path, "-") || file_same(path, "/dev/stdout");
}

static const char default_path[] = "trace.nettrace";

static bool has_trigger_or_ring(const struct collect_args *args)
{
    const struct rounds_options *rounds = &args->trigger.rounds;
    const struct record_options *record = &args->record;
    return args->trigger.start_when.count || args->stop_when.count || rounds->repeat != ROUNDS_UNSET ||
           rounds->every_ns || rounds->cooldown_ns || record->after_ns || record->ring.last_ns ||
           record->ring.max_bytes;
}

static struct error *run_children(const struct collect_args *args, const struct record_options *options,
                                  int *out_exit_code)
{
    if (options->path == default_path || file_is_stream(options->path))
        return error_hint(error_create(ERROR_INPUT, "--children writes several files, and needs a folder for them"),
                          "give one with -o DIR");
    if (args->format != CONVERT_NETTRACE)
        return error_hint(error_create(ERROR_INPUT, "--children does not go with --format"),
                          "convert a file afterwards, with `clrlens trace convert`");
    if (has_trigger_or_ring(args))
        return error_hint(error_create(ERROR_INPUT, "--children does not go with triggers or the flight recorder"),
                          "use those on one process");
    return children_console_run(options, args->children, out_exit_code);
}

static struct error *run_remote(const struct collect_args *args, const struct record_options *options)
{
    static const char *const usable[] = {"profile",  "providers", "clrevents", "clreventlevel", "rundown",
                                         "duration", "output",    "format",    "buffersize",    REMOTE_USABLE};
    TRY(remote_check_options(&trace_collect_command, args, usable, &options->target));
    SCOPED(remote) struct remote remote = {0};
    TRY(remote_attach(&remote, &args->remote, &options->target));
    TRY(remote_record(&remote, options, NULL));
    if (args->format != CONVERT_NETTRACE)
        TRY(record_console_convert(options->path, args->format));
    remote_suggest_report(options->path);
    return NULL;
}

static struct error *run(void *arguments, struct invocation *call)
{
    const struct collect_args *args = arguments;
    struct record_options options = args->record;
    SCOPED(conditions) struct conditions start_when = {0}, stop_when = {0};
    TRY(target_args_resolve(&args->target, call, &options.target));
    TRY(trigger_parse_conditions(args->trigger.start_when, "--start-when", &start_when));
    TRY(trigger_parse_conditions(args->stop_when, "--stop-when", &stop_when));
    options.rounds = args->trigger.rounds;
    options.rounds.start_when = &start_when;
    options.stop_when = &stop_when;
    if (options.ring.max_bytes && options.ring.max_bytes < SMALLEST_RING)
        return error_hint(
            error_create(ERROR_INPUT, "--max-size %s holds next to nothing", format_size(options.ring.max_bytes).text),
            "give it a unit, as in --max-size 20MB");
    if (args->format != CONVERT_NETTRACE && file_is_stream(options.path))
        return error_hint(error_create(ERROR_INPUT, "--format %s needs the trace in a file", formats[args->format]),
                          "or pipe it: | clrlens trace convert - --format %s -o -", formats[args->format]);
    options.target.launch.stdout_taken = is_standard_output(options.path);
    options.request.without_names = !args->rundown;
    options.blocking = args->buffering == BUFFERING_BLOCK;
    if (remote_is_wanted(&args->remote))
        return run_remote(args, &options);
    if (args->children)
        return run_children(args, &options, &call->exit_code);
    return record_console_run(&options, args->format, &call->exit_code);
}

static const struct collect_args defaults = {
    .target = TARGET_ARGS_DEFAULTS,
    .record = {.path = default_path, .buffer_mb = 256, .resume = true},
    .trigger = TRIGGER_ARGS_DEFAULTS,
    .rundown = true,
};

const struct command trace_collect_command = {
    .name = "collect",
    .summary = "record a trace of a process",
    .takes_program = true,
    .groups =
        (const struct option_group[]){
            {"Process", target_options, FIELD(target)},
            REMOTE_GROUPS(FIELD(remote)),
            {"A launched command", target_launch_options, FIELD(target)},
            {NULL, children_options},
            {"What to record", what_options},
            {"Start and stop", when_options},
            {"Triggers and the flight recorder", trigger_options, FIELD(trigger)},
            {NULL, flight_options},
            {"Output", where_options},
            {0},
        },
    .details = "Enter, Ctrl+C or SIGTERM stops the recording; a second signal stops it at once. The file is valid\n"
               "whenever it ends, even in a crash.\n"
               "\n" TRIGGER_HELP "\n"
               "  clrlens trace collect -p 4312 --duration 30s\n"
               "  clrlens trace collect -n Orders.Api --profile gc-verbose -o gc.nettrace.gz\n"
               "  clrlens trace collect -n Orders.Api --last 30s --stop-when 'request>2s'\n"
               "  clrlens trace collect -- dotnet run -c Release\n"
               "  clrlens trace collect --children -o before/ -- dotnet test\n",
    .args_size = sizeof(struct collect_args),
    .defaults = &defaults,
    .run = run,
};
