#include "target/perf_access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

#define CAPABILITY_HINT \
    "give clrlens the capability PERFMON (Docker: --cap-add PERFMON; Kubernetes: securityContext.capabilities.add)"

int perf_access_open(const struct perf_event_attr *attributes, pid_t thread, int cpu)
{
    struct perf_event_attr copy = *attributes; // the kernel may write to it
    return (int)syscall(SYS_perf_event_open, &copy, thread, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool is_filtered(void)
{
    return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

// Some filters, such as systemd's, kill where Docker's refuses. A child takes that risk.
static bool is_fatal(const struct perf_event_attr *attributes)
{
    pid_t child = is_filtered() ? fork() : -1;
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        perf_access_open(attributes, 0, -1);
        _exit(0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    return WIFSIGNALED(status);
}

static struct error *blame_filter(void)
{
    return error_hint(error_create(ERROR_UNREACHABLE, "a seccomp filter forbids perf events"), CAPABILITY_HINT);
}

static struct error *explain(int errnum)
{
    enum { HIGHEST_USABLE = 2 };
    SCOPED(buffer) struct buffer text = {0};
    const char *setting = procfs_read(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", &text);
    long paranoia = setting ? strtol(setting, NULL, 10) : 0;
    if (is_filtered() && (errnum == EPERM || (errnum == ENOSYS && setting)))
        return blame_filter();
    if (errnum == EMFILE)
        return error_hint(error_errno(ERROR_UNREACHABLE, errnum, "cannot open a perf event"),
                          "raise the limit with `ulimit -n`");
    if (errnum != EPERM && errnum != EACCES)
        return error_hint(error_errno(ERROR_UNREACHABLE, errnum, "the kernel offers no perf events"),
                          "run on Linux 4.1 or later with CONFIG_PERF_EVENTS, outside sandboxes such as gVisor");
    if (paranoia > HIGHEST_USABLE)
        return error_hint(error_create(ERROR_UNREACHABLE, "kernel.perf_event_paranoid is %ld", paranoia),
                          "run `sysctl kernel.perf_event_paranoid=%d` on the host", HIGHEST_USABLE);
    return error_hint(error_create(ERROR_UNREACHABLE, "we may not open perf events for this process"), CAPABILITY_HINT);
}

// Returns 0 or an errno.
static int try_open(const struct perf_event_attr *attributes, pid_t pid)
{
    AUTO_CLOSE int event = perf_access_open(attributes, pid, -1);
    return event < 0 ? errno : 0;
}

struct error *perf_access_negotiate(const struct process *process, struct perf_event_attr *attributes)
{
    if (!process->pid)
        return error_hint(error_create(ERROR_UNREACHABLE, "the process is outside our pid namespace"),
                          "share it (Docker: --pid container:NAME; Kubernetes: shareProcessNamespace)");
    if (is_fatal(attributes))
        return blame_filter();
    int errnum = try_open(attributes, process->pid);
    if (errnum == EINVAL) { // before Linux 5.13
        attributes->inherit_thread = false;
        errnum = try_open(attributes, process->pid);
    }
    if (errnum == EACCES || errnum == EPERM) {
        attributes->exclude_kernel = true;
        errnum = try_open(attributes, process->pid);
    }
    if (errnum == ESRCH)
        return error_create(ERROR_UNREACHABLE, "the process has ended");
    return errnum ? explain(errnum) : NULL;
}
