#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "capture/dump/bundle.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/remote.h"
#include "cli/series_console.h"
#include "cli/target_options.h"
#include "cli/trigger_options.h"
#include "jobs/core_dump.h"

struct collect_args {
    struct target_args target;
    struct remote_args remote;
    struct core_dump_options dump;
    int type;
    const char *output;
    bool bundle;
    struct trigger_args trigger;
};

#define FIELD(name) offsetof(struct collect_args, name)

static const char *const type_choices[] = {"Full", "Heap", "Mini", "Triage", NULL};
static const struct {
    enum dump_type type;
    const char *words; // dotnet-dump's
} types[] = {{DUMP_FULL, "full"}, {DUMP_HEAP, "dump with heap"}, {DUMP_MINI, "dump"}, {DUMP_TRIAGE, "triage dump"}};

static const struct option_spec options[] = {
    {"output", 'o', OPTION_TEXT, FIELD(output), "FILE",
     "a file, a folder, or - for standard output (core_DATE_TIME); .gz or .zip compresses"},
    {"type", 0, OPTION_CHOICE, FIELD(type), NULL, "what the dump holds (Full)", .choices = type_choices},
    {"bundle", 0, OPTION_FLAG, FIELD(bundle), NULL,
     "also save the runtime's and the app's files in FILE.sysroot, to read the dump elsewhere"},
    {"crashreport", 0, OPTION_FLAG, FIELD(dump.reports_crash), NULL,
     "also save every thread's stack in FILE.crashreport.json (.NET 6 and later)"},
    {"diag", 0, OPTION_FLAG, FIELD(dump.logs), NULL, "have the runtime log its work on the process's console"},
    {"temp-dir", 0, OPTION_TEXT, FIELD(dump.temp_dir), "DIR",
     "where the process writes the dump first, as it sees it (the output's folder, or its TMPDIR)",
     .alias = "temp-folder"},
    {"force", 0, OPTION_FLAG, FIELD(dump.force), NULL, "although the disk or the process's memory is short"},
    {0},
};

// The patterns of the runtime's createdump, which dotnet-dump passes on to it. Any other % stands for itself.
static char *expand(const char *pattern, const struct process *process)
{
    struct buffer name = {0};
    struct utsname host;
    for (const char *at = pattern; *at; at++) {
        char letter = *at == '%' && at[1] && strchr("pdeht%", at[1]) ? *++at : '\0';
        if (letter == 'p' || letter == 'd')
            buffer_printf(&name, "%d", process->pid ? process->pid : process->inner_pid);
        else if (letter == 'e')
            buffer_puts(&name, text_basename(process->program ? process->program : process->name));
        else if (letter == 'h')
            buffer_puts(&name, uname(&host) == 0 ? host.nodename : "");
        else if (letter == 't')
            buffer_printf(&name, "%lld", (long long)time(NULL));
        else
            buffer_put_char(&name, *at);
    }
    return buffer_detach(&name);
}

// In a folder, Microsoft's name; and for one of a series, the given name with the time.
static char *choose_name(const struct collect_args *args, const struct process *process)
{
    AUTO_FREE char *output = expand(args->output ? args->output : "", process);
    if (!args->output || text_ends_with(output, "/") || file_is_folder(output)) {
        AUTO_FREE char *start = xasprintf("%s%score_", output, !*output || text_ends_with(output, "/") ? "" : "/");
        return series_timed_name(start, "", "");
    }
    if (!rounds_are_series(&args->trigger.rounds))
        return STEAL(output);
    int size = (int)output_stem_length(output);
    AUTO_FREE char *stem = xasprintf("%.*s_", size, output);
    return series_timed_name(stem, "", output + size);
}

struct taking {
    struct loop *loop;
    bool is_done;
    struct error *failure;
    struct core_dump_outcome outcome;
};

static void on_progress(void *context, bool is_paused, uint64_t bytes, uint64_t expected_bytes)
{
    (void)context;
    if (!bytes)
        console_progress("The process is paused");
    else if (!expected_bytes)
        console_progress("The process is paused: %s written", format_size((int64_t)bytes).text);
    else
        console_progress("%s: %s of %s%s", is_paused ? "The process is paused" : "Copying",
                         format_size((int64_t)bytes).text, is_paused ? "about " : "",
                         format_size((int64_t)expected_bytes).text);
}

static void on_done(void *context, struct error *err, struct core_dump_outcome outcome)
{
    struct taking *taking = context;
    *taking = (struct taking){taking->loop, true, err, outcome};
    loop_quit(taking->loop);
}

// dotnet-dump's two lines are on standard output, where scripts look for them, unless the dump is.
static void announce(const char *path, const char *line)
{
    SCOPED(buffer) struct buffer text = {0};
    text_put_printable(&text, line);
    buffer_put_char(&text, '\n');
    console_progress_end();
    file_write_all(file_is_stream(path) ? STDERR_FILENO : STDOUT_FILENO, text.data, text.size);
}

static void announce_start(const char *path, const char *words)
{
    AUTO_FREE char *here = *path == '/' || text_equal(path, "-") ? NULL : getcwd(NULL, 0);
    AUTO_FREE char *line = xasprintf("Writing %s to %s%s%s", words, here ? here : "", here && here[1] ? "/" : "",
                                     text_equal(path, "-") ? "standard output" : path);
    announce(path, line);
}

static struct error *take(struct series_console *console, const struct collect_args *args, const char *path)
{
    struct taking taking = {console->loop};
    struct core_dump_options wanted = args->dump;
    wanted.type = types[args->type].type;
    wanted.path = path;
    AUTO(core_dump) struct core_dump *dump = NULL;
    struct core_dump_listener listener = {&taking, on_progress, on_done, {console_deliver}};
    TRY(core_dump_create(console->loop, console->runtime, &wanted, &listener, &dump));
    announce_start(path, types[args->type].words);
    loop_run(console->loop);
    if (!taking.is_done) {
        core_dump_stop(dump);
        loop_run(console->loop);
    }
    console_progress_end();
    if (!taking.is_done)
        return error_hint(error_create(ERROR_PARTIAL, "the dump was abandoned"),
                          "the runtime goes on, and may leave a file whose name has 'clrlens-' in it");
    if (taking.outcome.pause_ns)
        console_line("The process was paused for up to %s.", format_duration(taking.outcome.pause_ns).text);
    TRY(taking.failure);
    announce(path, "Complete");
    console_line("The dump has %s.", format_size((int64_t)taking.outcome.bytes).text);
    return NULL;
}

struct collection {
    struct series_console *console;
    const struct collect_args *args;
    struct buffer next; // the words by which to open the last dump
};

static struct error *collect_one(void *context)
{
    struct collection *collection = context;
    struct series_console *console = collection->console;
    const struct collect_args *args = collection->args;
    struct buffer *next = &collection->next;
    const struct process *process = &console->runtime->process;
    AUTO_FREE char *path = choose_name(args, process);
    AUTO_FREE char *folder = xasprintf("%.*s.sysroot", (int)output_uncompressed_length(path), path);
    if (args->bundle)
        TRY(bundle_check(process, folder));
    TRY(take(console, args, path));
    next->size = 0;
    if (!file_is_stream(path))
        text_put_shell_word(next, path);
    if (!args->bundle)
        return NULL;
    struct bundle_summary bundle;
    TRY(error_wrap(bundle_save(process, folder, &(struct messenger){console_deliver}, &bundle),
                   "the dump is whole, but has no bundle"));
    console_line("Saved %u files of %s in %s.", bundle.files, format_size((int64_t)bundle.bytes).text, folder);
    buffer_puts(next, " --sysroot ");
    text_put_shell_word(next, folder);
    return NULL;
}

static struct error *collect_series(struct series_console *console, const struct collect_args *args)
{
    struct collection collection = {console, args};
    struct series_plan series = {&args->trigger.rounds, args->target.spec.timeout_ns, "dump", collect_one, &collection};
    struct error *err = series_console_run(console, &series);
    if (collection.next.size)
        console_line("Next: clrlens report %s", buffer_text(&collection.next));
    if (err && collection.next.size)
        err->kind = ERROR_PARTIAL;
    buffer_deinit(&collection.next);
    return err;
}

static struct error *check(const struct collect_args *args)
{
    TRY(rounds_check(&args->trigger.rounds, false));
    if (!args->output || !file_is_stream(args->output))
        return NULL;
    const char *problem = rounds_are_series(&args->trigger.rounds) ? "several dumps cannot share one stream"
                          : args->bundle                           ? "--bundle cannot save its files beside a stream"
                          : args->dump.reports_crash ? "--crashreport cannot save its file beside a stream"
                                                     : NULL;
    return problem ? error_hint(error_create(ERROR_INPUT, "%s", problem), "give --output a file's name or a folder")
                   : NULL;
}

static struct error *collect_remote(const struct collect_args *args, const struct target_spec *spec)
{
    TRY(remote_check_options(&dump_collect_command, args, (const char *const[]){"output", "type", REMOTE_USABLE},
                             spec));
    SCOPED(remote) struct remote remote = {0};
    TRY(remote_attach(&remote, &args->remote, spec));
    AUTO_FREE char *path =
        choose_name(args, &(struct process){.pid = (pid_t)remote.process->pid, .name = remote.process->name});
    AUTO_FREE char *query =
        xasprintf("type=%s", types[args->type].type == DUMP_HEAP ? "WithHeap" : type_choices[args->type]);
    announce_start(path, types[args->type].words);
    TRY(remote_save(&remote, &(struct remote_artifact){"dump", "dump", query, .path = path}));
    announce(path, "Complete");
    remote_suggest_report(path);
    return NULL;
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct collect_args *args = arguments;
    struct target_spec spec;
    SCOPED(conditions) struct conditions start_when = {0};
    args->trigger.rounds.start_when = &start_when;
    TRY(trigger_parse_conditions(args->trigger.start_when, "--start-when", &start_when));
    TRY(check(args));
    TRY(target_args_resolve(&args->target, call, &spec));
    if (remote_is_wanted(&args->remote))
        return collect_remote(args, &spec);
    SCOPED(series_console) struct series_console console = {0};
    TRY(series_console_init(&console, &spec));
    return collect_series(&console, args);
}

const struct command dump_collect_command = {
    .name = "collect",
    .summary = "write a dump of a process",
    .groups = (const struct option_group[]){{"Process", target_options, FIELD(target)},
                                            REMOTE_GROUPS(FIELD(remote)),
                                            {"Dump", options},
                                            {"Unattended", trigger_options, FIELD(trigger)},
                                            {0}},
    .details =
        "Full has all memory, and Heap all but the code of libraries. Mini has only stacks and exceptions, and Triage\n"
        "the same without personal data. The process is paused until the dump is written.\n"
        "\n" TRIGGER_HELP "\n"
        "  clrlens dump collect -p 4312 -o hang.dmp\n"
        "  clrlens dump collect -n Orders.Api --type Heap --bundle\n"
        "  clrlens dump collect -n Orders.Api --start-when 'memory>80%'\n",
    .args_size = sizeof(struct collect_args),
    .defaults = &(const struct collect_args){.target = TARGET_ARGS_DEFAULTS, .trigger = TRIGGER_ARGS_DEFAULTS},
    .run = run,
};
