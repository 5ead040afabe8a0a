#include "jobs/record_children.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/selection.h"
#include "net/folder.h"
#include "target/offspring.h"

#define GRACE_NS (5 * NS_PER_SECOND)  // for the command to end in good order
#define LINGER_NS (2 * NS_PER_SECOND) // for children to follow the command, before their recordings are stopped

struct child {
    struct children *children;
    char *name, *path;
    struct target_spec spec;
    struct record *record;
    struct error *failure;
    bool is_over;
};

struct children {
    struct loop *loop;
    struct record_options options; // for each child
    const char *folder;
    char *providers;
    const struct pattern *pattern;
    struct children_listener listener;
    struct offspring *offspring;
    ARRAY(struct child *) active;
    struct interner file_names;
    struct watch *nudge, *grace, *linger;

    bool is_closed; // to further children
    bool unwanted;  // the command is to end with the recordings
    bool command_runs, command_signalled, done;
    int exit_code; // of a command that ended by itself, or -1
    struct error *failure;
};

// `Shop.Prices.Parse(text: "a/b")` becomes Shop.Prices.Parse_text_a_b, which is safe in a path and in a shell.
static void put_file_name(const char *name, struct buffer *out)
{
    enum { LONGEST = 160, HASH_ROOM = 9 };
    bool has_gap = false;
    for (const char *at = name; *at; at++) {
        bool is_kept = isalnum((unsigned char)*at) || *at & 0x80 || (out->size && strchr("._-+", *at));
        if (is_kept && has_gap && out->size)
            buffer_put_char(out, '_');
        if (is_kept)
            buffer_put_char(out, *at);
        has_gap = !is_kept;
    }
    if (!out->size)
        buffer_puts(out, "app");
    if (out->size <= LONGEST)
        return;
    uint64_t hash = 0;
    for (const char *at = name; *at; at++)
        hash = map_hash(hash ^ (unsigned char)*at);
    for (out->size = LONGEST - HASH_ROOM; out->size && (out->data[out->size] & 0xc0) == 0x80;) // within a character
        out->size--;
    buffer_printf(out, "_%08" PRIx32, (uint32_t)hash);
}

// Children of one name are numbered in the order in which they start.
static char *choose_path(struct children *children, const char *name)
{
    SCOPED(buffer) struct buffer file = {0};
    put_file_name(name, &file);
    size_t size = file.size;
    uint32_t fresh = interner_limit(&children->file_names);
    for (int copy = 2; interner_add(&children->file_names, file.data, file.size) != fresh; copy++) {
        file.size = size;
        buffer_printf(&file, "-%d", copy);
    }
    return xasprintf("%s%s%s.nettrace", children->folder, text_ends_with(children->folder, "/") ? "" : "/",
                     buffer_text(&file));
}

static void child_destroy(struct child *child)
{
    record_destroy(child->record);
    offspring_release(child->children->offspring, &child->spec);
    error_destroy(child->failure);
    free(child->name);
    free(child->path);
    free(child);
}

static void on_child_started(void *context, struct runtime *runtime)
{
    struct child *child = context;
    if (!child->spec.channel)
        messenger_say(
            &child->children->listener.messenger, MESSAGE_WARNING,
            "%s runs on .NET Core %s, which cannot be made to wait at its start, so its first moments are missing",
            child->name, runtime->process.runtime);
}

static void on_child_done(void *context, struct error *err)
{
    struct child *child = context;
    child->failure = err;
    child->is_over = true;
    watch_schedule(child->children->nudge, 0);
}

static bool on_arrival(void *context, const struct process *process, const struct target_spec *spec)
{
    struct children *children = context;
    AUTO_FREE char *name = offspring_name(process);
    if (children->is_closed || (children->pattern && !pattern_matches(children->pattern, name)))
        return false;
    struct child *child = *array_push(&children->active) = NEW(struct child);
    *child = (struct child){children, .path = choose_path(children, name), .spec = *spec};
    child->name = STEAL(name);

    struct record_options options = children->options;
    options.target = *spec;
    options.path = child->path;
    struct record_listener listener = {child, on_child_started, on_child_done, children->listener.messenger};
    struct error *err = record_create(children->loop, &options, &listener, &child->record);
    if (err)
        on_child_done(child, err);
    return true;
}

static void see_off_finished(struct children *children)
{
    size_t kept = 0;
    array_each (entry, &children->active) {
        struct child *child = *entry;
        if (!child->is_over) {
            children->active.items[kept++] = child;
            continue;
        }
        children->listener.recorded(children->listener.context, child->name, child->record, STEAL(child->failure));
        child_destroy(child);
    }
    children->active.count = kept;
}

// Decides what comes next, whenever something has ended.
static void settle(void *context)
{
    struct children *children = context;
    see_off_finished(children);
    if (children->active.count || children->done)
        return;
    if (!children->command_runs) {
        children->done = children->is_closed = true;
        watch_enable(children->grace, false);
        children->listener.done(children->listener.context, STEAL(children->failure));
    } else if (children->unwanted && !children->command_signalled) {
        children->command_signalled = true;
        offspring_signal(children->offspring, SIGTERM);
        watch_schedule(children->grace, GRACE_NS);
    }
}

static void stop_recordings(struct children *children, const char *reason)
{
    children->is_closed = true;
    array_each (child, &children->active)
        if (!(*child)->is_over)
            record_stop((*child)->record, reason);
    watch_schedule(children->nudge, 0);
}

// A server that the command has left behind would otherwise keep a CI job from ending.
static void leave_survivors(void *context)
{
    stop_recordings(context, "command-ended");
}

static void on_command_ended(void *context, struct error *err, int exit_code)
{
    struct children *children = context;
    children->command_runs = false;
    children->failure = err;
    if (!children->unwanted && !err)
        children->exit_code = exit_code;
    watch_schedule(children->linger, LINGER_NS);
    watch_schedule(children->nudge, 0);
}

static void kill_command(void *context)
{
    struct children *children = context;
    children->command_signalled = true;
    offspring_signal(children->offspring, SIGKILL);
}

void children_stop(struct children *children, const char *reason)
{
    children->unwanted = true;
    stop_recordings(children, reason);
}

void children_abort(struct children *children)
{
    children_stop(children, "signal");
    array_each (child, &children->active)
        if (!(*child)->is_over)
            record_abort((*child)->record);
    kill_command(children);
}

// BenchmarkDotNet's events tell which iterations were measured. They come on top of what the user would have got.
static void add_benchmark_events(struct children *children)
{
    struct plan_request *request = &children->options.request;
    if (!request->profiles && !request->providers && !request->runtime_keywords)
        request->profiles = "cpu-sampling";
    request->providers = children->providers = xasprintf("%s%s%s::4", request->providers ? request->providers : "",
                                                         request->providers ? "," : "", BENCHMARK_PROVIDER);
}

static struct error *make_folder(const char *path)
{
    if (!*path || folder_make(path, 0777) || access(path, W_OK) < 0)
        return error_hint(error_create(ERROR_INPUT, "cannot write recordings into a folder named %s", path),
                          "with --children, --output names a folder that you can write to");
    return NULL;
}

static struct error *start(struct children *children)
{
    const struct target_spec *spec = &children->options.target;
    if (!spec->launch.command || spec->pid || spec->name || spec->port)
        return error_hint(error_create(ERROR_INPUT, "--children needs a command to run, and no other process"),
                          "as in: --children -o DIR -- dotnet test");
    TRY(target_check_resume(spec, children->options.resume));
    SCOPED(plan) struct plan plan; // each child makes its own, but a mistake should show before a long build
    TRY(plan_init(&plan, &children->options.request));
    add_benchmark_events(children);
    TRY(make_folder(children->folder));
    struct offspring_listener listener = {children, on_arrival, on_command_ended};
    return offspring_create(children->loop, spec, &listener, &children->offspring);
}

struct error *children_create(struct loop *loop, const struct record_options *options, const struct pattern *pattern,
                              const struct children_listener *listener, struct children **out)
{
    AUTO(children) struct children *children = NEW(struct children);
    *children = (struct children){
        .loop = loop,
        .options = *options,
        .folder = options->path,
        .pattern = pattern,
        .listener = *listener,
        .nudge = watch_timer(loop, settle, children),
        .grace = watch_timer(loop, kill_command, children),
        .linger = watch_timer(loop, leave_survivors, children),
        .command_runs = true,
        .exit_code = -1,
    };
    TRY(start(children));
    *out = STEAL(children);
    return NULL;
}

void children_destroy(struct children *children)
{
    if (!children)
        return;
    array_each (child, &children->active)
        child_destroy(*child);
    array_deinit(&children->active);
    offspring_destroy(children->offspring);
    interner_deinit(&children->file_names);
    watch_destroy(children->nudge);
    watch_destroy(children->grace);
    watch_destroy(children->linger);
    error_destroy(children->failure);
    free(children->providers);
    free(children);
}

bool children_exit_code(const struct children *children, int *out)
{
    *out = MAX_OF(children->exit_code, 0);
    return children->exit_code >= 0;
}
