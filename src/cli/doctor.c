#include "jobs/doctor.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupts.h"
#include "cli/remote_visit.h"
#include "cli/show.h"
#include "cli/target_options.h"
#include "jobs/doctor_plan.h"
#include "jobs/doctor_visit.h"
#include "jobs/page.h"
#include "jobs/recording_folder.h"
#include "render/findings.h"

#define PAGE_NAME "doctor.html"

enum { EXIT_RULE_TRIPPED = 6, NOT_GIVEN = -1 };

struct doctor_args {
    struct target_args target;
    struct doctor_visit_options visit;
    int format, fail_on;
    const char *output, *sysroot, *dac;
    bool redact;
    struct show_args show;
    struct remote_args remote;
};

#define FIELD(name) offsetof(struct doctor_args, name)

static const struct option_spec visit_options[] = {
    {"duration", 0, OPTION_DURATION, FIELD(visit.duration_ns), "DURATION", "about how long to watch (15s)"},
    {"deep", 0, OPTION_FLAG, FIELD(visit.is_deep), NULL,
     "pause the process too, for two heap snapshots and a look at its locks"},
    {"sampler", 0, OPTION_CHOICE, FIELD(visit.sampler), NULL, "as for trace collect", .choices = sampler_names},
    {0},
};

static const struct option_spec dump_options[] = {
    {"sysroot", 0, OPTION_TEXT, FIELD(sysroot), "DIR", "as for report"},
    {"dac", 0, OPTION_TEXT, FIELD(dac), "PATH", "as for report"},
    {0},
};

static const struct option_spec output_options[] = {
    {"format", 0, OPTION_CHOICE, FIELD(format), NULL, "the result's format (text)", .choices = show_format_names},
    {"output", 'o', OPTION_TEXT, FIELD(output), "DIR",
     "keep the recordings and the page there; a name with a format's extension gets the result alone"},
    {"fail-on", 0, OPTION_CHOICE, FIELD(fail_on), NULL, "exit with 6 if a finding is this severe, or worse",
     .choices = severity_names},
    {"redact", 0, OPTION_FLAG, FIELD(redact), NULL, "leave out messages, arguments and literals"},
    {"table", 0, OPTION_TEXT, FIELD(show.table), "NAME", "for JSON and CSV: only findings, or only checks"},
    {0},
};

// Where the recordings go. One that the user has not named is removed with what it holds.
struct folder {
    char *path;
    bool is_scratch;
};

static struct error *folder_init(struct folder *folder, const char *wanted)
{
    *folder = (struct folder){wanted ? xstrdup(wanted) : file_scratch_name("doctor")};
    for (size_t size = strlen(folder->path); size > 1 && folder->path[size - 1] == '/';)
        folder->path[--size] = '\0';
    if (mkdir(folder->path, 0700) < 0 && !(wanted && file_is_folder(folder->path)))
        return error_errno(ERROR_INPUT, errno, "cannot create the folder %s", folder->path);
    folder->is_scratch = !wanted;
    return NULL;
}

static void folder_deinit(struct folder *folder)
{
    SCOPED(interner) struct interner names = {0};
    if (folder->is_scratch)
        error_destroy(file_list_folder(folder->path, &names));
    array_each (name, &names.entries) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder->path, name->data);
        unlink(path);
    }
    if (folder->is_scratch)
        rmdir(folder->path);
    free(folder->path);
}

// Returns the folder to keep things in, or NULL.
static const char *settle_output(struct doctor_args *args)
{
    const char *name = args->output;
    int implied = NOT_GIVEN;
    for (int format = 0; name && format < SHOW_FORMATS && !file_is_folder(name); format++)
        implied = text_has_extension(name, show_renderers[format]->extension) ? format : implied;
    bool is_result = name && !file_is_folder(name) && (implied != NOT_GIVEN || file_is_stream(name));
    args->show.format = args->format != NOT_GIVEN ? args->format : MAX_OF(implied, SHOW_TEXT);
    args->show.output = is_result ? name : NULL;
    args->show.top = INT64_MAX;
    return is_result ? NULL : name;
}

static struct error *show_findings(struct report *report, const struct doctor_args *args)
{
    const struct show_args *show = &args->show;
    if (show->format != SHOW_TEXT && show->format != SHOW_MARKDOWN && show->format != SHOW_HTML)
        return show_report(report, show);
    AUTO(output) struct output *out = NULL;
    TRY(output_open(show->output, &out));
    unsigned width = output_terminal_width(out);
    if (show->format == SHOW_MARKDOWN)
        render_findings_markdown(report, out);
    else
        render_findings_text(report, &(struct text_style){width, width && console_allows_colour()}, out);
    return output_commit(out);
}

static struct error *write_page(const struct doctor_request *request, const struct report *report, const char *path)
{
    AUTO(output) struct output *out = NULL;
    TRY(output_open(path, &out));
    TRY(page_write(
        &(struct page_request){
            request->paths, report,
            .options = {.redact = request->redact, .sysroot = request->sysroot, .dac = request->dac}},
        out));
    return output_commit(out);
}

// The findings are shown even if the page cannot be kept.
static struct error *conclude(const struct doctor_args *args, const struct doctor_request *request,
                              struct report *report, const char *kept_in, struct invocation *call)
{
    if (args->fail_on != NOT_GIVEN && findings_reach(report, args->fail_on))
        call->exit_code = EXIT_RULE_TRIPPED;
    AUTO_FREE char *page = kept_in ? recording_folder_path(kept_in, PAGE_NAME) : NULL;
    AUTO(error) struct error *err = page ? write_page(request, report, page) : NULL;
    if (page && !err)
        report->advice = arena_printf(&report->arena, "The page: %s", page);
    if (args->show.format == SHOW_HTML && page && !err)
        console_line("%s", report->advice);
    else if (args->show.format == SHOW_HTML && !page)
        TRY(write_page(request, report, args->show.output));
    else
        TRY(show_findings(report, args));
    if (err)
        err->kind = ERROR_PARTIAL;
    return error_wrap(STEAL(err), "cannot write the page");
}

struct bedside {
    struct loop *loop;
    const struct doctor_visit_options *options;
    struct doctor_visit *visit;
    const char *activity;
    int64_t start_ns;
    struct error *outcome;
};

static void bedside_deinit(struct bedside *bedside)
{
    doctor_visit_destroy(bedside->visit);
    error_destroy(bedside->outcome);
}

static void on_started(void *context, const struct process *process)
{
    struct bedside *bedside = context;
    bedside->start_ns = clock_monotonic_ns();
    console_line("Examining %s for about %g s. Ctrl+C ends early, with findings.", process->name,
                 (double)bedside->options->duration_ns / 1e9);
}

static void show_progress(void *context)
{
    const struct bedside *bedside = context;
    if (bedside->activity)
        console_progress("%lld s: %s", (long long)((clock_monotonic_ns() - bedside->start_ns) / NS_PER_SECOND),
                         bedside->activity);
}

static void on_step(void *context, const char *activity)
{
    ((struct bedside *)context)->activity = activity;
    show_progress(context);
}

static void on_done(void *context, struct error *err)
{
    struct bedside *bedside = context;
    bedside->outcome = err;
    loop_quit(bedside->loop);
}

static void on_stop(void *context, const char *reason)
{
    (void)reason;
    doctor_visit_stop(((struct bedside *)context)->visit);
}

static void on_abort(void *context)
{
    doctor_visit_abort(((struct bedside *)context)->visit);
}

static struct error *attend(struct bedside *bedside)
{
    AUTO(interrupts)
    struct interrupts *interrupts =
        interrupts_create(bedside->loop, false, &(struct interrupt_listener){bedside, on_stop, on_abort});
    struct doctor_visit_listener listener = {bedside, on_started, on_step, on_done, {console_deliver}};
    TRY(doctor_visit_create(bedside->loop, bedside->options, &listener, &bedside->visit));
    struct watch *progress = watch_period(bedside->loop, NS_PER_SECOND / 4, show_progress, bedside);
    loop_run(bedside->loop);
    watch_destroy(progress);
    console_progress_end();
    return doctor_visit_results(bedside->visit).paths.count ? NULL : STEAL(bedside->outcome);
}

static struct error *examine_remote(struct doctor_args *args, const char *kept_in, struct invocation *call)
{
    SCOPED(folder) struct folder folder = {0};
    SCOPED(remote_visit) struct remote_visit visit = {0};
    TRY(remote_attach(&visit.remote, &args->remote, &args->visit.target));
    TRY(folder_init(&folder, kept_in));
    args->visit.folder = folder.path;
    AUTO(error) struct error *err = remote_visit_make(&visit, &args->visit);
    if (!visit.files.count)
        return STEAL(err);

    AUTO_FREE char *words = remote_describe(&visit.remote, &args->remote);
    struct doctor_request request = {
        {visit.files.items, visit.files.count}, args->redact, folder.is_scratch, .remote = words};
    AUTO(report) struct report *report = NULL;
    TRY(doctor_examine(&request, &report));
    AUTO_FREE char *problem = error_describe(err);
    if (err) {
        report_warn(report, "visit-failed", "%s", problem);
        call->exit_code = ERROR_PARTIAL;
    } else if (visit.remote.was_stopped) {
        report_warn(report, "cut-short",
                    "the visit was stopped early, so the findings are from what had been gathered");
    }
    return conclude(args, &request, report, kept_in ? folder.path : NULL, call);
}

static struct error *examine_process(struct doctor_args *args, const char *kept_in, struct invocation *call)
{
    args->visit.duration_ns = args->visit.duration_ns == NOT_GIVEN ? DOCTOR_DURATION_NS : args->visit.duration_ns;
    if (args->visit.duration_ns < DOCTOR_SHORTEST_NS)
        return error_create(ERROR_INPUT, "--duration must be at least 2 s, since the counters come once a second");
    if (remote_is_wanted(&args->remote)) {
        static const char *const usable[] = {"duration", "deep",   "format", "output",
                                             "fail-on",  "redact", "table",  REMOTE_USABLE};
        TRY(remote_check_options(&doctor_command, args, usable, &args->visit.target));
        return examine_remote(args, kept_in, call);
    }
    AUTO(loop) struct loop *loop = NULL;
    SCOPED(folder) struct folder folder = {0};
    TRY(loop_create(&loop));
    TRY(folder_init(&folder, kept_in));
    args->visit.folder = folder.path;
    SCOPED(bedside) struct bedside bedside = {loop, &args->visit};
    TRY(attend(&bedside));

    struct doctor_request request = doctor_visit_results(bedside.visit);
    request.redact = args->redact;
    request.is_transient = folder.is_scratch;
    AUTO(report) struct report *report = NULL;
    TRY(doctor_examine(&request, &report));
    doctor_visit_warn(bedside.visit, report);
    AUTO_FREE char *problem = bedside.outcome ? error_describe(bedside.outcome) : NULL;
    if (problem)
        report_warn(report, "visit-failed", "%s", problem);
    if (!doctor_visit_exit_code(bedside.visit, &call->exit_code) && problem)
        call->exit_code = ERROR_PARTIAL;
    return conclude(args, &request, report, kept_in ? folder.path : NULL, call);
}

static int compare_ages(const void *a, const void *b)
{
    struct stat first = {0}, second = {0};
    stat(*(const char *const *)a, &first);
    stat(*(const char *const *)b, &second);
    int64_t later_ns =
        (first.st_mtime - second.st_mtime) * NS_PER_SECOND + first.st_mtim.tv_nsec - second.st_mtim.tv_nsec;
    return later_ns ? (later_ns > 0 ? 1 : -1) : strcmp(*(const char *const *)a, *(const char *const *)b);
}

// A folder stands for its recordings, in the order in which they were made. Their paths live in `arena`.
static struct error *add_paths(struct text_list *paths, const char *operand, struct arena *arena)
{
    if (!file_is_folder(operand)) {
        *array_push(paths) = operand;
        return NULL;
    }
    SCOPED(interner) struct interner names = {0};
    TRY(recording_folder_list(operand, &names));
    AUTO_ARRAY struct text_list found = {0};
    array_each (name, &names.entries) {
        AUTO_FREE char *path = recording_folder_path(operand, name->data);
        *array_push(&found) = arena_strdup(arena, path);
    }
    array_sort(&found, compare_ages);
    array_each (path, &found)
        *array_push(paths) = *path;
    return NULL;
}

static struct error *examine_files(const struct doctor_args *args, const char *kept_in, struct invocation *call)
{
    const struct target_spec *target = &args->visit.target;
    if (target->pid || target->name || target->port || call->program || remote_is_wanted(&args->remote))
        return error_hint(error_create(ERROR_INPUT, "both files and a process are named"), "examine one or the other");
    if (args->visit.duration_ns != NOT_GIVEN || args->visit.is_deep || args->visit.sampler)
        return error_create(ERROR_INPUT, "--duration, --deep and --sampler are for a process, and these are files");
    SCOPED(arena) struct arena arena = {0};
    AUTO_ARRAY struct text_list paths = {0};
    array_each (operand, &call->operands)
        TRY(add_paths(&paths, *operand, &arena));
    array_each (path, &paths)
        if (args->show.output && !file_is_stream(args->show.output) && file_same(*path, args->show.output))
            return error_hint(error_create(ERROR_INPUT, "the output would replace %s", *path),
                              "give --output another name");

    array_each (path, &paths)
        if ((kept_in || args->show.format == SHOW_HTML) && file_is_stream(*path))
            return error_hint(error_create(ERROR_INPUT, "the page needs a second reading, and %s is a stream", *path),
                              "save it as a file first");

    struct doctor_request request = {
        {paths.items, paths.count}, args->redact, .sysroot = args->sysroot, .dac = args->dac};
    AUTO(report) struct report *report = NULL;
    SCOPED(folder) struct folder folder = {0};
    TRY(doctor_examine(&request, &report));
    if (kept_in)
        TRY(folder_init(&folder, kept_in));
    return conclude(args, &request, report, folder.path, call);
}

// A word that is no file is a pid or a name, unless it looks like a file's. An app's own program may lie right here,
// and so may a folder of its name, even with an earlier visit in it: a folder counts only with a slash.
static bool names_files(const struct text_list *operands)
{
    static const char *const ours[] = {".nettrace", ".gcdump", ".json", ".csv", ".folded", ".dmp", ".gz", ".zip"};
    const char *word = operands->count ? operands->items[0] : "";
    struct stat status;
    bool is_file = operands->count > 1 || text_equal(word, "-") || strchr(word, '/') ||
                   (stat(word, &status) == 0 && !(status.st_mode & S_IXUSR));
    for (size_t i = 0; i < COUNT_OF(ours); i++)
        is_file |= text_has_extension(word, ours[i]);
    return is_file;
}

static struct error *run(void *arguments, struct invocation *call)
{
    struct doctor_args *args = arguments;
    const char *kept_in = settle_output(args);
    if (args->show.table && args->show.format != SHOW_JSON && args->show.format != SHOW_CSV)
        return error_create(ERROR_INPUT, "--table is for --format json and csv");
    TRY(target_args_resolve(&args->target, call, &args->visit.target));
    if (names_files(&call->operands))
        return examine_files(args, kept_in, call);
    if (args->sysroot || args->dac)
        return error_create(ERROR_INPUT, "--sysroot and --dac are for a dump");
    if (call->operands.count)
        TRY(target_take_operand(call->operands.items[0], &args->visit.target));
    return examine_process(args, kept_in, call);
}

static void describe(struct buffer *out)
{
    buffer_puts(out, "It looks for:\n");
    findings_describe_rules(out);
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "say what is wrong with a process or its recordings, where, and what to do",
    .operands = "[PID | NAME | FILE... | DIR/]",
    .max_operands = SIZE_MAX,
    .takes_program = true,
    .groups = (const struct option_group[]){{"Process", target_options, FIELD(target)},
                                            REMOTE_GROUPS(FIELD(remote)),
                                            {"Launching", target_launch_options, FIELD(target)},
                                            {"The visit", visit_options},
                                            {"For a dump", dump_options},
                                            {"Output", output_options},
                                            {0}},
    .details = "  clrlens doctor Orders.Api\n"
               "  clrlens doctor 1234 --deep -o visit\n"
               "  clrlens doctor --monitor https://orders:52323 --ca ca.pem\n"
               "  clrlens doctor trace.nettrace before.gcdump after.gcdump --fail-on warning\n",
    .describe = describe,
    .args_size = sizeof(struct doctor_args),
    .defaults = &(const struct doctor_args){TARGET_ARGS_DEFAULTS, {.duration_ns = NOT_GIVEN}, NOT_GIVEN, NOT_GIVEN},
    .run = run,
};
