#include "inspect/dac/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

enum { NOBODY = 65534 };
#define MEMORY_LIMIT ((rlim_t)8 << 30)

// clang-format off
static const unsigned working_calls[] = {
    SYS_read, SYS_write, SYS_writev, SYS_close, SYS_brk, SYS_mmap, SYS_mremap, SYS_munmap, SYS_mprotect, SYS_madvise,
    SYS_futex, SYS_getpid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_clock_gettime,
    SYS_clock_getres, SYS_gettimeofday, SYS_sched_yield, SYS_getrandom, SYS_rt_sigprocmask, SYS_rt_sigaction,
    SYS_rt_sigreturn, SYS_restart_syscall, SYS_exit, SYS_exit_group,
};
static const unsigned loading_calls[] = {
    SYS_execveat, SYS_pread64, SYS_lseek, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_readlinkat, SYS_getcwd,
    SYS_faccessat, SYS_set_tid_address, SYS_set_robust_list, SYS_getrlimit, SYS_uname, SYS_sysinfo, SYS_sigaltstack,
    SYS_sched_getaffinity, SYS_getsid, SYS_prctl, SYS_membarrier, SYS_mlock, SYS_pipe2, SYS_rseq,
#ifdef __x86_64__
    SYS_arch_prctl, SYS_stat, SYS_access, SYS_readlink, SYS_pipe,
#endif
};
// clang-format on

#define LOAD(field) ((struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field)))
#define ALLOW ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW))
#define REFUSE ((struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM))
#define JUMP(test, value, if_so, if_not) ((struct sock_filter)BPF_JUMP(BPF_JMP | (test) | BPF_K, value, if_so, if_not))

static struct sock_filter *allow(struct sock_filter *at, const unsigned *calls, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        *at++ = JUMP(BPF_JEQ, calls[i], 0, 1);
        *at++ = ALLOW;
    }
    return at;
}

static struct sock_filter *allow_unless(struct sock_filter *at, unsigned call, struct sock_filter argument,
                                        unsigned bits)
{
    *at++ = JUMP(BPF_JEQ, call, 0, 4);
    *at++ = argument;
    *at++ = JUMP(BPF_JSET, bits, 0, 1);
    *at++ = REFUSE;
    *at++ = ALLOW;
    return at;
}

static unsigned short build_filter(bool may_load, struct sock_filter *out)
{
    struct sock_filter *at = out;
    *at++ = LOAD(arch);
    *at++ = JUMP(BPF_JEQ, AUDIT_ARCH_X86_64, 1, 0);
    *at++ = REFUSE;
    *at++ = LOAD(nr);
    at = allow(at, working_calls, COUNT_OF(working_calls));
    if (may_load) {
        unsigned writing = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;
        at = allow(at, loading_calls, COUNT_OF(loading_calls));
        at = allow_unless(at, SYS_prlimit64, LOAD(args[0]), ~0U); // of another process
        at = allow_unless(at, SYS_openat, LOAD(args[2]), writing);
#ifdef __x86_64__
        at = allow_unless(at, SYS_open, LOAD(args[1]), writing);
#endif
    }
    *at++ = REFUSE;
    return (unsigned short)(at - out);
}

unsigned short confine_closed_filter(struct sock_filter *out)
{
    return build_filter(false, out);
}

// In a user namespace, root may be some ordinary user of the machine.
static bool is_machines_root(void)
{
    SCOPED(buffer) struct buffer map = {0};
    if (geteuid() != 0 || file_read_whole("/proc/self/uid_map", 1 << 16, &map))
        return geteuid() == 0;
    char *rest;
    return strtoul(buffer_text(&map), &rest, 10) != 0 || strtoul(rest, NULL, 10) == 0;
}

// From here on, in the new process, only system calls are safe.
static void give_up(const char *reason)
{
    _exit(write(STDERR_FILENO, reason, strlen(reason)) < 0 ? 126 : 127);
}

static void arrange_descriptors(const struct confinement *confinement)
{
    int moved[CONFINED_DESCRIPTORS + 3], count = (int)confinement->descriptor_count + 3;
    for (int i = 0; i < count; i++)
        moved[i] = fcntl(i < 3 ? confinement->output : confinement->descriptors[i - 3], F_DUPFD_CLOEXEC, count);
    for (int i = 0; i < count; i++)
        if (dup2(moved[i], i) < 0)
            give_up("it has too few file descriptors");
    struct rlimit files;
    if (syscall(SYS_close_range, count, ~0U, 0) < 0 && getrlimit(RLIMIT_NOFILE, &files) == 0)
        for (rlim_t fd = (rlim_t)count; fd < files.rlim_cur; fd++)
            close((int)fd);
}

static void leave_privileges(bool must_leave_root)
{
    if (geteuid() == 0) {
        syscall(SYS_setgroups, 0, NULL);
        syscall(SYS_setresgid, NOBODY, NOBODY, NOBODY);
        if (syscall(SYS_setresuid, NOBODY, NOBODY, NOBODY) < 0 && must_leave_root)
            give_up("it must not run as root, and without CAP_SETUID clrlens cannot become another user");
    }
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, none) < 0)
        give_up("the kernel would not take its privileges away");
}

static void become(const struct confinement *confinement, bool must_leave_root, pid_t parent)
{
    struct sock_filter filter[256];
    sigset_t no_signals;
    sigemptyset(&no_signals);
    arrange_descriptors(confinement);
    setsid(); // away from the terminal, and from its Ctrl+C
    sigprocmask(SIG_SETMASK, &no_signals, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    leave_privileges(must_leave_root);
    setrlimit(RLIMIT_DATA, &(struct rlimit){MEMORY_LIMIT, MEMORY_LIMIT});
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
        give_up("clrlens has ended");
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){build_filter(true, filter), filter}) < 0)
        give_up("the kernel has no seccomp filters to confine it with");
    syscall(SYS_execveat, confinement->program, "", confinement->arguments, confinement->environment, AT_EMPTY_PATH);
    give_up("its loader cannot be run");
}

struct error *confine_start(const struct confinement *confinement, pid_t *out)
{
    bool must_leave_root = !confinement->is_our_own && is_machines_root();
    pid_t parent = getpid();
    *out = fork();
    if (*out == 0)
        become(confinement, must_leave_root, parent);
    return *out < 0 ? error_errno(ERROR_UNREACHABLE, errno, "cannot start a process") : NULL;
}
