#include "target/launch.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "target/keeper.h"

#define FIRST_SEARCH_NS (40 * NS_PER_MS)

struct launch {
    struct launch_listener listener;
    char *program;
    pid_t keeper, command;
    int control;
    struct watch *reported, *search;
    int64_t began_ns;
    struct port *port;
};

// The path has to fit a socket's address, and a variable that is split at commas and semicolons.
static struct error *make_folder(char **out)
{
    enum { LONGEST_PARENT = 80 };
    const char *parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        if (!parents[i] || *parents[i] != '/' || strlen(parents[i]) > LONGEST_PARENT || strpbrk(parents[i], ",;"))
            continue;
        AUTO_FREE char *folder = xasprintf("%s/clrlens-XXXXXX", parents[i]);
        if (mkdtemp(folder)) {
            *out = STEAL(folder);
            return NULL;
        }
    }
    return error_hint(error_errno(ERROR_UNREACHABLE, errno, "cannot make a folder for a diagnostic port"),
                      "set TMPDIR to a folder that you can write to");
}

// A descendant that has become another user must get in too, or it would wait forever. A stranger gains nothing:
// launch_includes tells them apart.
static struct error *open_port(struct keeper_orders *orders)
{
    TRY(port_listen(orders->port_path, &orders->listener));
    chmod(orders->port_path, 0666);
    chmod(orders->folder, 0711);
    return NULL;
}

static struct error *start_keeper(struct launch *launch, struct keeper_orders *orders)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot run %s", launch->program);
    launch->control = ends[0];
    orders->control = ends[1];

    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &orders->old_mask);
    launch->keeper = fork();
    if (!launch->keeper)
        keeper_run(orders);
    struct error *err =
        launch->keeper < 0 ? error_errno(ERROR_UNREACHABLE, errno, "cannot run %s", launch->program) : NULL;
    sigprocmask(SIG_SETMASK, &orders->old_mask, NULL);
    file_close(&orders->control);
    return err;
}

static void on_report(void *context)
{
    struct launch *launch = context;
    struct keeper_report report = {0};
    if (recv(launch->control, &report, sizeof report, 0) != sizeof report)
        report.exit_code = 128 + SIGKILL; // the keeper was killed, and the command with it
    if (report.started) {
        launch->command = report.started;
        return;
    }
    watch_enable(launch->reported, false);
    struct error *err =
        report.errnum ? error_errno(ERROR_UNREACHABLE, report.errnum, "cannot run %s", launch->program) : NULL;
    launch->listener.ended(launch->listener.context, err, report.exit_code);
}

static void search(void *context)
{
    struct launch *launch = context;
    SCOPED(process_list) struct process_list processes;
    process_list_init(&processes);
    array_each (process, &processes)
        if (launch_includes(launch, process) && !launch->listener.sees(launch->listener.context, process))
            return;
    int64_t age_ns = clock_monotonic_ns() - launch->began_ns;
    watch_schedule(launch->search, MIN_OF(FIRST_SEARCH_NS + age_ns / 20, NS_PER_SECOND));
}

void launch_end_search(struct launch *launch)
{
    watch_enable(launch->search, false);
}

struct error *launch_create(struct loop *loop, const struct launch_options *options,
                            const struct launch_listener *listener, struct launch **out)
{
    AUTO_FREE char *folder = NULL;
    TRY(make_folder(&folder));
    AUTO_FREE char *path = xasprintf("%s/port", folder);
    struct keeper_orders orders = {
        options->command, options->show_output, options->stdout_taken, options->stdin_taken, folder, path,
        .listener = -1,
    };
    struct launch *launch = NEW(struct launch);
    *launch = (struct launch){*listener, xstrdup(options->command[0]), .control = -1, .began_ns = clock_monotonic_ns()};

    struct error *err = open_port(&orders);
    if (err || (err = start_keeper(launch, &orders))) {
        file_close(&orders.listener);
        unlink(path);
        rmdir(folder);
        launch_destroy(launch);
        return err;
    }
    launch->port = port_create(loop, orders.listener, listener->wants, listener->context);
    launch->reported = watch_readable(loop, launch->control, on_report, launch);
    launch->search = watch_timer(loop, search, launch);
    watch_schedule(launch->search, FIRST_SEARCH_NS);
    *out = launch;
    return NULL;
}

void launch_destroy(struct launch *launch)
{
    if (!launch)
        return;
    port_destroy(launch->port);
    watch_destroy(launch->reported);
    watch_destroy(launch->search);
    file_close(&launch->control);
    if (launch->keeper > 0)
        waitpid(launch->keeper, NULL, WNOHANG);
    free(launch->program);
    free(launch);
}

bool launch_includes(const struct launch *launch, const struct process *process)
{
    return process_descends_from(process, launch->keeper);
}

bool launch_is_command(const struct launch *launch, const struct process *process)
{
    return process->pid == launch->command;
}

void launch_release(struct launch *launch, const struct channel *channel)
{
    port_release(launch->port, channel);
}

void launch_signal(struct launch *launch, int number)
{
    send(launch->control, &number, sizeof number, MSG_NOSIGNAL | MSG_DONTWAIT);
}
