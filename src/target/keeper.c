#include "target/keeper.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "target/port.h"

struct keeper {
    const struct keeper_orders *orders;
    pid_t command; // 0 once it has ended
    int children;  // readable when one has ended
    struct loop *loop;
    struct watch *control;
};

static void report(const struct keeper_orders *orders, struct keeper_report report)
{
    send(orders->control, &report, sizeof report, MSG_NOSIGNAL);
}

static void remove_port(const struct keeper_orders *orders)
{
    unlink(orders->port_path);
    rmdir(orders->folder);
}

static _Noreturn void give_up(const struct keeper_orders *orders)
{
    int errnum = errno;
    remove_port(orders);
    report(orders, (struct keeper_report){.errnum = errnum});
    _exit(EXIT_FAILURE);
}

static void redirect_streams(const struct keeper_orders *orders, int silent_input)
{
    if (orders->stdin_taken)
        dup2(silent_input, STDIN_FILENO);
    if (!orders->show_output) {
        int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
    } else if (orders->stdout_taken) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
}

static _Noreturn void become_command(const struct keeper_orders *orders, int silent_input)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    redirect_streams(orders, silent_input);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    if (!orders->show_output)
        signal(SIGINT, SIG_IGN); // the terminal signals us all, and the app should outlive the end of its recording

    const char *others = getenv("DOTNET_DiagnosticPorts");
    bool has_others = others && *others;
    setenv("DOTNET_DiagnosticPorts",
           xasprintf("%s%s%s,connect,suspend", has_others ? others : "", has_others ? ";" : "", orders->port_path), 1);
    // `dotnet test` would kill its host 100 ms after the last test, while the runtime still sends its last events.
    setenv("VSTEST_TESTHOST_SHUTDOWN_TIMEOUT", "10000", 0);
    sigprocmask(SIG_SETMASK, &orders->old_mask, NULL);
    execvp(orders->command[0], orders->command);
    give_up(orders);
}

// Whoever reads what clrlens wrote waits until every copy of that descriptor is closed.
static void let_go_of_inherited(const struct keeper_orders *orders, int silent_writer)
{
    DIR *open_files = opendir("/proc/self/fd");
    for (const struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd != dirfd(open_files) && fd != orders->listener && fd != orders->control && fd != silent_writer)
            close(fd);
    }
    if (open_files)
        closedir(open_files);
    (void)!chdir("/");
}

static void on_child_ended(void *context)
{
    struct keeper *keeper = context;
    (void)!read(keeper->children, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo));
    int status, exit_code = -1;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
        if (pid == keeper->command)
            exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);

    bool alone = pid < 0;
    if (alone)
        remove_port(keeper->orders);
    if (exit_code >= 0) {
        keeper->command = 0;
        report(keeper->orders, (struct keeper_report){.exit_code = exit_code});
    }
    if (alone)
        _exit(EXIT_SUCCESS);
}

static void on_control(void *context)
{
    struct keeper *keeper = context;
    int number;
    if (recv(keeper->orders->control, &number, sizeof number, 0) != sizeof number) {
        watch_enable(keeper->control, false);
        port_create(keeper->loop, keeper->orders->listener, NULL, NULL);
    } else if (keeper->command) {
        kill(keeper->command, number);
    }
}

void keeper_run(const struct keeper_orders *orders)
{
    prctl(PR_SET_NAME, "port-keeper"); // so that `killall clrlens` spares it
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);

    struct keeper keeper = {.orders = orders};
    int silent[2];
    if (pipe2(silent, O_CLOEXEC) < 0 || (keeper.command = fork()) < 0)
        give_up(orders);
    if (!keeper.command)
        become_command(orders, silent[0]);
    report(orders, (struct keeper_report){.started = keeper.command});
    let_go_of_inherited(orders, silent[1]);

    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    keeper.children = signalfd(-1, &ended, SFD_NONBLOCK | SFD_CLOEXEC);
    if (keeper.children < 0 || loop_create(&keeper.loop))
        give_up(orders);
    watch_readable(keeper.loop, keeper.children, on_child_ended, &keeper);
    keeper.control = watch_readable(keeper.loop, orders->control, on_control, &keeper);
    loop_run(keeper.loop);
    give_up(orders);
}
