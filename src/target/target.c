#include "target/target.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "target/choose.h"
#include "target/dotnet.h"
#include "target/ipc.h"
#include "target/sockets.h"

#define RETRY_NS (40 * NS_PER_MS)
// A process this young may not have made its socket yet, as after `app & clrlens trace collect -p $!`.
#define STARTUP_NS (1500 * NS_PER_MS)

struct target {
    struct loop *loop;
    struct target_spec spec;
    struct target_listener listener;
    struct runtime runtime;
    struct channel *own_channel; // unless a port owns it
    struct watch *search;
    int64_t began_ns;
    struct port *port;
    char *port_path; // to remove
    struct launch *launch;
    char *silent_app; // a launched program that was compiled with Native AOT, and has not come to the port
};

void runtime_resume(struct runtime *runtime, int64_t timeout_ns)
{
    SCOPED(buffer) struct buffer message = {0};
    ipc_resume_runtime(&message);
    channel_call(runtime->channel, &message, timeout_ns, NULL, NULL);
}

struct error *target_check_resume(const struct target_spec *spec, bool resumes)
{
    if (resumes || !spec->launch.command)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "--resume-runtime:false would leave the command waiting forever"),
                      "start the program yourself, and use --diagnostic-port");
}

static void on_introduced(void *context, struct error *err, struct reply *reply)
{
    struct target *target = context;
    struct process *process = &target->runtime.process;
    err = survey_learn(process, err, reply);
    if (!process->name)
        process_set_arguments(process, "unknown", sizeof "unknown");
    if (!err)
        target->listener.found(target->listener.context, &target->runtime);
    else if (process->pid)
        target->listener.failed(target->listener.context,
                                error_wrap(err, "cannot reach process %d (%s)", process->pid, process->name));
    else
        target->listener.failed(target->listener.context, error_wrap(err, "cannot reach the process"));
}

// Takes over `process`.
static void adopt(struct target *target, struct channel *channel, struct process *process)
{
    target->runtime.channel = channel;
    target->runtime.process = *process;
    *process = (struct process){0};
    watch_destroy(STEAL(target->search));
    if (target->launch)
        launch_end_search(target->launch);

    SCOPED(buffer) struct buffer message = {0};
    ipc_process_info(&message);
    channel_call(channel, &message, target->spec.timeout_ns, on_introduced, target);
}

static void adopt_candidate(struct target *target, struct candidate *candidate)
{
    target->own_channel = channel_create(target->loop, candidate->endpoint);
    candidate->endpoint = ENDPOINT_NONE;
    adopt(target, target->own_channel, &candidate->process);
}

static void search_running(void *context)
{
    struct target *target = context;
    const struct target_spec *spec = &target->spec;
    SCOPED(candidate) struct candidate found;
    struct error *err = spec->pid ? choose_by_pid((pid_t)spec->pid, &found) : choose_by_name(spec->name, &found);
    if (!err) {
        adopt_candidate(target, &found);
    } else if (found.process.pid && process_age_ns(&found.process) < STARTUP_NS &&
               clock_monotonic_ns() - target->began_ns < STARTUP_NS) {
        error_destroy(err);
        watch_schedule(target->search, RETRY_NS);
    } else {
        target->listener.failed(target->listener.context, err);
    }
}

static bool is_the_app(const struct target *target, const struct process *process)
{
    if (!target->launch)
        return !process->pid || !dotnet_is_sdk_tool(process);
    return process->pid && launch_includes(target->launch, process) &&
           (!dotnet_is_sdk_tool(process) || dotnet_command_is_sdk_work(target->spec.launch.command));
}

static bool on_arrival(void *context, struct channel *channel, pid_t pid)
{
    struct target *target = context;
    SCOPED(process) struct process process = {0};
    if (target->runtime.channel || (pid && !process_init(&process, pid)) || !is_the_app(target, &process))
        return false;
    target->runtime.unborn = target->launch;
    adopt(target, channel, &process);
    return true;
}

static struct error *explain_silence(const struct target *target)
{
    return error_hint(
        error_create(ERROR_UNREACHABLE, "%s was compiled with Native AOT, and has no diagnostics", target->silent_app),
        DOTNET_AOT_HINT);
}

// Such a program may yet start one that has them, so it is given as long as a runtime is for an answer.
static bool wait_for_silent(struct target *target, const struct process *process)
{
    if (!target->silent_app)
        target->silent_app = xstrdup(process->name);
    int64_t patience_ns = MAX_OF(target->spec.timeout_ns, STARTUP_NS);
    if (!launch_is_command(target->launch, process) || process_age_ns(process) < patience_ns)
        return true;
    target->listener.failed(target->listener.context, explain_silence(target));
    return false;
}

static bool on_seen(void *context, struct process *process)
{
    struct target *target = context;
    struct endpoint endpoint;
    if (!is_the_app(target, process))
        return true;
    if (dotnet_is_aot(process))
        return wait_for_silent(target, process);
    if (!sockets_guess_portless(process, &endpoint))
        return true;
    messenger_say(&target->listener.messenger, MESSAGE_WARNING,
                  ".NET Core %s cannot be made to wait at its start, so its first moments are missing",
                  process->runtime);
    target->own_channel = channel_create(target->loop, endpoint);
    adopt(target, target->own_channel, process);
    return false;
}

static void on_command_ended(void *context, struct error *err, int exit_code)
{
    struct target *target = context;
    launch_end_search(target->launch);
    if (err)
        target->listener.failed(target->listener.context, err);
    target->listener.command_ended(target->listener.context, exit_code);
}

static struct error *start_command(struct target *target)
{
    struct launch_listener listener = {target, on_arrival, on_seen, on_command_ended};
    return launch_create(target->loop, &target->spec.launch, &listener, &target->launch);
}

static struct error *connect_to_port(struct target *target, const char *path)
{
    SCOPED(candidate) struct candidate found = {.endpoint = ENDPOINT_NONE};
    int errnum = endpoint_init(&found.endpoint, AT_FDCWD, path, 0);
    if (errnum == ECONNREFUSED)
        return error_hint(error_create(ERROR_UNREACHABLE, "the socket %s is stale: nothing listens on it", path),
                          "its process has ended; start it again");
    if (errnum)
        return error_errno(ERROR_UNREACHABLE, errnum, "cannot connect to %s", path);
    if (found.endpoint.pid)
        process_init(&found.process, found.endpoint.pid);
    adopt_candidate(target, &found);
    return NULL;
}

static struct error *listen_at_port(struct target *target, const char *path)
{
    int listener = -1;
    TRY(port_listen(path, &listener));
    target->port = port_create(target->loop, listener, on_arrival, target);
    target->port_path = xstrdup(path);
    AUTO_FREE char *absolute = realpath(path, NULL);
    messenger_say(&target->listener.messenger, MESSAGE_NOTE,
                  "waiting for a process; start it with DOTNET_DiagnosticPorts=%s", absolute ? absolute : path);
    return NULL;
}

static struct error *open_port(struct target *target, const char *text)
{
    AUTO_FREE char *path = xstrndup(text, strcspn(text, ","));
    const char *direction = text + strlen(path);
    if (*path && text_same(direction, ",connect"))
        return connect_to_port(target, path);
    if (*path && (!*direction || text_same(direction, ",listen")))
        return listen_at_port(target, path);
    return error_hint(error_create(ERROR_INPUT, "'%s' is not a diagnostic port", text),
                      "write PATH or PATH,listen to wait for a process, or PATH,connect for one that listens");
}

static struct error *adopt_given(struct target *target)
{
    SCOPED(process) struct process process = {0};
    if (!process_init(&process, (pid_t)target->spec.pid))
        return error_create(ERROR_UNREACHABLE, "process %d ended at its start", (int)target->spec.pid);
    target->runtime.unborn = true;
    adopt(target, target->spec.channel, &process);
    return NULL;
}

static struct error *begin(struct target *target)
{
    const struct target_spec *spec = &target->spec;
    if (!!spec->pid + !!spec->name + !!spec->port + !!spec->launch.command > 1)
        return error_hint(error_create(ERROR_INPUT, "the process is named in more than one way"),
                          "give only one of --process-id, --name, --diagnostic-port and `-- COMMAND`");
    if (spec->launch.command)
        return start_command(target);
    if (spec->channel)
        return adopt_given(target);
    if (spec->port)
        return open_port(target, spec->port);
    target->search = watch_timer(target->loop, search_running, target);
    watch_schedule(target->search, 0);
    return NULL;
}

struct error *target_create(struct loop *loop, const struct target_spec *spec, const struct target_listener *listener,
                            struct target **out)
{
    struct target *target = NEW(struct target);
    *target = (struct target){loop, *spec, *listener, .began_ns = clock_monotonic_ns()};
    struct error *err = begin(target);
    if (err)
        target_destroy(target);
    else
        *out = target;
    return err;
}

void target_destroy(struct target *target)
{
    if (!target)
        return;
    watch_destroy(target->search);
    if (target->spec.channel)
        channel_cancel(target->spec.channel, target);
    channel_destroy(target->own_channel);
    launch_destroy(target->launch);
    port_destroy(target->port);
    if (target->port_path)
        unlink(target->port_path);
    free(target->port_path);
    free(target->silent_app);
    process_deinit(&target->runtime.process);
    free(target);
}

struct error *target_explain_absence(const struct target *target, int exit_code)
{
    if (target->silent_app)
        return error_wrap(explain_silence(target), "the command ended with code %d, and nothing was recorded",
                          exit_code);
    return error_hint(
        error_create(ERROR_UNREACHABLE, "the command ended with code %d, and had started no .NET app", exit_code),
        "--show-child-io shows what it printed");
}

void target_signal_command(struct target *target, int number)
{
    const struct process *app = &target->runtime.process;
    struct task_stat stat;
    if (!target->launch)
        return;
    if (app->pid && process_stat(app, &stat) && !launch_is_command(target->launch, app))
        kill(app->pid, number);
    launch_signal(target->launch, number);
}
