#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/gcdump_console.h"
#include "cli/remote.h"
#include "cli/target_options.h"
#include "cli/trigger_options.h"
#include "jobs/heap_file.h"

struct collect_args {
    struct target_args target;
    struct remote_args remote;
    struct heap_snapshot_options snapshot;
    const char *output;
    struct trigger_args trigger;
    bool retry, verbose;
};

#define FIELD(name) offsetof(struct collect_args, name)

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, FIELD(output), "FILE",
     "a file, a folder, or - for standard output (DATE_TIME_PID.gcdump); .gz or .zip compresses"},
    {"timeout", 't', OPTION_DURATION, FIELD(snapshot.timeout_ns), "DURATION",
     "give up after this long (30s, and more for a large heap)"},
    {"force", 0, OPTION_FLAG, FIELD(snapshot.force), NULL, "although the process is short of memory"},
    {"buffersize", 0, OPTION_INTEGER, FIELD(snapshot.buffer_mb), "MB",
     "how much the process may buffer before it drops events (by its size)", .min = 1, .max = 1 << 16},
    {"retry", 0, OPTION_FLAG, FIELD(retry), NULL,
     "try again with a larger buffer if events were lost; --retry:false never pauses twice"},
    {"verbose", 'v', OPTION_FLAG, FIELD(verbose), NULL, "tell what the snapshot holds, and how it was taken"},
    {0},
};

// In a folder, Microsoft's name; and for one of a series, the given name with the time.
static char *choose_name(const struct collect_args *args, pid_t pid)
{
    const char *output = args->output ? args->output : "";
    if (!args->output || text_ends_with(output, "/") || file_is_folder(output)) {
        AUTO_FREE char *folder = xasprintf("%s%s", output, !*output || text_ends_with(output, "/") ? "" : "/");
        AUTO_FREE char *whose = xasprintf("_%d", pid);
        return series_timed_name(folder, whose, ".gcdump");
    }
    AUTO_FREE char *name = heap_file_name(output);
    if (!rounds_are_series(&args->trigger.rounds))
        return STEAL(name);
    int size = (int)(output_uncompressed_length(name) - strlen(".gcdump"));
    AUTO_FREE char *stem = xasprintf("%.*s_", size, name);
    return series_timed_name(stem, "", name + size);
}

struct collection {
    struct series_console *console;
    const struct collect_args *args;
    struct invocation *call;
    struct buffer paths; // as words for a shell
    size_t path_count;
};

// The file comes first, so that one that cannot be written costs the process no pause.
static struct error *collect_one(void *context)
{
    struct collection *collection = context;
    struct series_console *console = collection->console;
    const struct collect_args *args = collection->args;
    AUTO_FREE char *path = choose_name(args, console->runtime->process.pid);
    AUTO(output) struct output *output = NULL;
    AUTO(heap_graph) struct heap_graph *graph = NULL;
    TRY(heap_file_create(path, &output));
    TRY(gcdump_console_take(console, &args->snapshot, &graph));
    console_progress("Writing %s", path);
    TRY(heap_file_write(graph, output));
    if (args->verbose)
        gcdump_console_describe(graph);
    if (gcdump_console_conclude(graph, path))
        collection->call->exit_code = ERROR_PARTIAL;
    if (!file_is_stream(path)) {
        buffer_put_char(&collection->paths, ' ');
        text_put_shell_word(&collection->paths, path);
        collection->path_count++;
    }
    return NULL;
}

static struct error *collect_series(struct series_console *console, const struct collect_args *args,
                                    struct invocation *call)
{
    struct collection collection = {console, args, call};
    struct series_plan series = {&args->trigger.rounds, args->target.spec.timeout_ns, "snapshot", collect_one,
                                 &collection};
    struct error *err = series_console_run(console, &series);
    if (collection.path_count)
        console_line("Next: clrlens %s%s", collection.path_count > 1 ? "diff" : "report",
                     buffer_text(&collection.paths));
    buffer_deinit(&collection.paths);
    return err;
}

static struct error *check_series(const struct collect_args *args)
{
    TRY(rounds_check(&args->trigger.rounds, false));
    if (rounds_are_series(&args->trigger.rounds) && args->output && file_is_stream(args->output))
        return error_hint(error_create(ERROR_INPUT, "several snapshots cannot share one stream"),
                          "give --output a file's name or a folder");
    return NULL;
}

static struct error *collect_remote(const struct collect_args *args, const struct target_spec *spec)
{
    TRY(remote_check_options(&gcdump_collect_command, args, (const char *const[]){"output", REMOTE_USABLE}, spec));
    SCOPED(remote) struct remote remote = {0};
    TRY(remote_attach(&remote, &args->remote, spec));
    AUTO_FREE char *path = choose_name(args, (pid_t)remote.process->pid);
    TRY(remote_save(
        &remote, &(struct remote_artifact){"snapshot", "gcdump", .path = path, .limit_ns = args->snapshot.timeout_ns}));
    remote_suggest_report(path);
    return NULL;
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct collect_args *args = arguments;
    struct target_spec spec;
    args->snapshot.never_retries = !args->retry;
    if (args->snapshot.timeout_ns > 0)
        args->target.spec.timeout_ns = args->snapshot.timeout_ns;
    SCOPED(conditions) struct conditions start_when = {0};
    args->trigger.rounds.start_when = &start_when;
    TRY(trigger_parse_conditions(args->trigger.start_when, "--start-when", &start_when));
    args->snapshot.is_awaited = start_when.all.count > 0;
    TRY(check_series(args));
    TRY(target_args_resolve(&args->target, call, &spec));
    if (remote_is_wanted(&args->remote))
        return collect_remote(args, &spec);
    SCOPED(series_console) struct series_console console = {0};
    TRY(series_console_init(&console, &spec));
    return collect_series(&console, args, call);
}

const struct command gcdump_collect_command = {
    .name = "collect",
    .summary = "take a snapshot of a process's heap",
    .groups = (const struct option_group[]){{"Process", target_choice_options, FIELD(target)},
                                            REMOTE_GROUPS(FIELD(remote)),
                                            {"Snapshot", options},
                                            {"Unattended", trigger_options, FIELD(trigger)},
                                            {0}},
    .details =
        "The process is paused for a full collection and a walk of its heap: about a second for 5 million objects.\n"
        "\n" TRIGGER_HELP "\n"
        "  clrlens gcdump collect -p 4312 -o before.gcdump\n"
        "  clrlens gcdump collect -n Orders.Api --every 5m --repeat 3\n"
        "  clrlens gcdump collect -n Orders.Api --start-when 'memory>70%'\n",
    .args_size = sizeof(struct collect_args),
    .defaults =
        &(const struct collect_args){.target = TARGET_ARGS_DEFAULTS, .trigger = TRIGGER_ARGS_DEFAULTS, .retry = true},
    .run = run,
};
