#include "jobs/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#ifndef __has_feature         // gcc before 14
#define __has_feature(name) 0 // NOLINT(*-reserved-identifier)
#endif

#define GRACE_NS (10 * NS_PER_SECOND)

enum { LONGEST_LINE = 4096, SHELL_SIGNAL_BASE = 128, HIGH_FD = 10 };

struct pipe_end {
    int fd;
    struct watch *readable;
};

struct worker {
    struct worker_listener listener;
    pid_t pid; // 0 once it has been waited for
    int status;
    struct pipe_end output, messages;
    struct watch *child, *deadline, *nudge;
    struct buffer line, complaint, hint;
    uint64_t memory_bytes;
    int64_t time_ns;
    int cancelled; // why, as an errno
    bool paused;
};

static void pipe_end_close(struct pipe_end *end)
{
    watch_destroy(STEAL(end->readable));
    file_close(&end->fd);
}

// Whether `line` is `label` and a colon. If so, moves it past them.
static bool take_label(const char **line, const char *label)
{
    const char *at = *line + strspn(*line, " ");
    size_t size = strlen(label);
    if (strncmp(at, label, size) != 0 || !text_starts_with(at + size, ": "))
        return false;
    *line = at + size + 2;
    return true;
}

// Reads back what console_error prints.
static void take_line(struct worker *worker)
{
    const char *line = buffer_text(&worker->line);
    if (worker->listener.line)
        worker->listener.line(worker->listener.context, line);
    if (take_label(&line, "error")) {
        worker->complaint.size = worker->hint.size = 0;
        buffer_puts(&worker->complaint, line);
    } else if (take_label(&line, "cause") && worker->complaint.size < LONGEST_LINE) {
        buffer_printf(&worker->complaint, ": %s", line);
    } else if (take_label(&line, "hint") && !worker->hint.size) {
        buffer_puts(&worker->hint, line);
    }
    worker->line.size = 0;
}

// Returns how much it read. Once the worker has exited, an empty pipe is at its end, whoever else may hold it.
static size_t pipe_end_read(struct worker *worker, struct pipe_end *end, char *bytes, size_t room)
{
    ssize_t size = end->fd < 0 ? 0 : read(end->fd, bytes, room);
    if (size == 0 || (size < 0 && errno != EINTR && (errno != EAGAIN || !worker->pid)))
        pipe_end_close(end);
    if (!worker->pid)
        watch_schedule(worker->nudge, 0);
    return size > 0 ? (size_t)size : 0;
}

static void read_messages(void *context)
{
    struct worker *worker = context;
    char bytes[LONGEST_LINE];
    size_t size = pipe_end_read(worker, &worker->messages, bytes, sizeof bytes);
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n')
            take_line(worker);
        else if (worker->line.size < LONGEST_LINE)
            buffer_put_char(&worker->line, bytes[i]);
    }
}

static void read_output(void *context)
{
    struct worker *worker = context;
    char bytes[64 * KIB];
    size_t size = pipe_end_read(worker, &worker->output, bytes, sizeof bytes);
    if (size && worker->listener.output)
        worker->listener.output(worker->listener.context, bytes, size);
}

static struct error *with_errnum(struct error *err, int errnum)
{
    err->errnum = errnum;
    return err;
}

static struct error *explain_signal(int number)
{
    if (number == SIGKILL)
        return error_create(ERROR_PARTIAL, "the task was killed, perhaps for want of memory");
    return error_create(ERROR_PARTIAL, "the task was ended by signal %d", number);
}

static struct error *explain(struct worker *worker)
{
    if (worker->cancelled == ETIMEDOUT)
        return with_errnum(
            error_create(ERROR_PARTIAL, "the task did not end within %s", format_duration(worker->time_ns).text),
            ETIMEDOUT);
    if (worker->cancelled)
        return with_errnum(error_create(ERROR_PARTIAL, "the task was cancelled"), ECANCELED);
    if (WIFSIGNALED(worker->status))
        return explain_signal(WTERMSIG(worker->status));
    int code = WEXITSTATUS(worker->status);
    if (!code)
        return NULL;
    if (worker->memory_bytes && text_starts_with(buffer_text(&worker->complaint), MEMORY_EXHAUSTED_MESSAGE))
        return with_errnum(error_create(ERROR_PARTIAL, "the task needs more than the %s of memory that it may have",
                                        format_size((int64_t)worker->memory_bytes).text),
                           ENOMEM);
    enum error_kind kind = code <= ERROR_UNSUPPORTED ? (enum error_kind)code : ERROR_UNREACHABLE;
    if (!worker->complaint.size)
        return error_create(kind, "the task ended with exit code %d", code);
    struct error *err = error_create(kind, "%s", buffer_text(&worker->complaint));
    return worker->hint.size ? error_hint(err, "%s", buffer_text(&worker->hint)) : err;
}

// After the exit: empties the pipes, a read at a time, and then tells.
static void wind_up(void *context)
{
    struct worker *worker = context;
    if (worker->messages.fd >= 0) {
        read_messages(worker);
    } else if (worker->output.fd < 0) {
        int status = worker->status;
        if (worker->line.size)
            take_line(worker);
        watch_enable(worker->deadline, false);
        worker->listener.ended(worker->listener.context, explain(worker),
                               WIFSIGNALED(status) ? SHELL_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status));
    } else if (!worker->paused) {
        read_output(worker);
    }
}

static void on_child(void *context)
{
    struct worker *worker = context;
    if (worker->pid && waitpid(worker->pid, &worker->status, WNOHANG) == worker->pid) {
        worker->pid = 0;
        watch_schedule(worker->nudge, 0);
    }
}

void worker_signal(struct worker *worker, int number)
{
    if (worker->pid)
        kill(worker->pid, number);
}

static void cancel(struct worker *worker, int why)
{
    if (worker->cancelled)
        return;
    worker->cancelled = why;
    pipe_end_close(&worker->output);
    if (worker->pid)
        kill(-worker->pid, SIGTERM);
    else
        watch_schedule(worker->nudge, 0);
    watch_schedule(worker->deadline, GRACE_NS);
}

void worker_cancel(struct worker *worker)
{
    cancel(worker, ECANCELED);
}

static void on_deadline(void *context)
{
    struct worker *worker = context;
    if (!worker->cancelled)
        cancel(worker, ETIMEDOUT);
    else if (worker->pid)
        kill(-worker->pid, SIGKILL);
}

void worker_limit_time(struct worker *worker, int64_t time_ns)
{
    if (worker->cancelled)
        return;
    worker->time_ns = time_ns;
    if (time_ns)
        watch_schedule(worker->deadline, time_ns);
    else
        watch_enable(worker->deadline, false);
}

void worker_set_paused(struct worker *worker, bool paused)
{
    worker->paused = paused;
    if (worker->output.readable)
        watch_enable(worker->output.readable, !paused);
    if (!paused && !worker->pid)
        watch_schedule(worker->nudge, 0);
}

// Never more than this process may have.
static uint64_t memory_allowed(const struct worker_options *options)
{
    struct rlimit own;
    return getrlimit(RLIMIT_DATA, &own) == 0 ? MIN_OF(options->memory_bytes, own.rlim_cur) : options->memory_bytes;
}

static void limit_self(uint64_t memory_bytes)
{
    AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (score >= 0)
        file_write_all(score, "1000", strlen("1000"));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); // a core would hold the target's secrets
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
    memory_bytes = 0; // its shadow counts as data
#endif
    if (memory_bytes)
        setrlimit(RLIMIT_DATA, &(struct rlimit){memory_bytes, memory_bytes});
}

// In the child, with all signals blocked. Returns only if the program cannot be run.
static void become(const struct worker_options *options, char *const *words, int fds[static 4], pid_t parent)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent || (options->folder && chdir(options->folder) != 0))
        return;
    int count = options->passed_fd ? WORKER_PASSED_FD + 1 : WORKER_PASSED_FD;
    for (int i = 0; i < count; i++) // out of each other's way
        fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, HIGH_FD);
    for (int i = 0; i < count; i++)
        if (fds[i] < 0 || dup2(fds[i], i) < 0)
            return;
    limit_self(memory_allowed(options));
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (options->program)
        execvp(options->program, words);
    else
        execv("/proc/self/exe", words); // which holds after an upgrade has replaced the file
}

// Returns 0 or an errno. A pipe that the exec closes tells whether it worked.
static int spawn(const struct worker_options *options, int fds[static 4], pid_t *out_pid)
{
    AUTO_ARRAY ARRAY(const char *) words = {0};
    *array_push(&words) = options->program ? options->program : "clrlens";
    for (const char *const *word = options->arguments; *word; word++)
        *array_push(&words) = *word;
    *array_push(&words) = NULL;

    int verdict[2];
    if (pipe2(verdict, O_CLOEXEC) < 0)
        return errno;
    sigset_t all, old;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &old);
    pid_t parent = getpid(), pid = fork();
    int errnum = pid < 0 ? errno : 0;
    if (pid == 0) {
        int report = fcntl(verdict[1], F_DUPFD_CLOEXEC, HIGH_FD);
        become(options, (char *const *)words.items, fds, parent);
        errnum = errno;
        _exit(file_write_all(report, &errnum, sizeof errnum));
    }
    close(verdict[1]);
    if (pid > 0 && read(verdict[0], &errnum, sizeof errnum) > 0)
        waitpid(pid, NULL, 0);
    close(verdict[0]);
    sigprocmask(SIG_SETMASK, &old, NULL);
    *out_pid = errnum ? 0 : pid;
    return errnum;
}

// Returns the worker's end, or -1.
static int open_pipe(struct pipe_end *end)
{
    int fds[2];
    if (pipe2(fds, O_CLOEXEC) < 0)
        return -1;
    fcntl(fds[0], F_SETFL, O_NONBLOCK);
    end->fd = fds[0];
    return fds[1];
}

static int open_input(const struct buffer *input)
{
    AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0 || (input && file_write_all(fd, input->data, input->size)) || lseek(fd, 0, SEEK_SET) < 0)
        return -1;
    return file_steal(&fd);
}

struct error *worker_create(struct loop *loop, const struct worker_options *options,
                            const struct worker_listener *listener, struct worker **out)
{
    struct worker *worker = NEW(struct worker);
    *worker = (struct worker){
        .listener = *listener,
        .output.fd = -1,
        .messages.fd = -1,
        .child = watch_signal(loop, SIGCHLD, on_child, worker),
        .deadline = watch_timer(loop, on_deadline, worker),
        .nudge = watch_timer(loop, wind_up, worker),
        .memory_bytes = memory_allowed(options),
    };
    AUTO_CLOSE int input = open_input(options->input);
    AUTO_CLOSE int output = open_pipe(&worker->output);
    AUTO_CLOSE int messages = open_pipe(&worker->messages);
    int errnum = input < 0 || output < 0 || messages < 0
                     ? errno
                     : spawn(options, (int[]){input, output, messages, options->passed_fd}, &worker->pid);
    if (errnum) {
        worker_destroy(worker);
        return error_errno(ERROR_UNREACHABLE, errnum, "cannot start %s",
                           options->program ? options->program : "a worker");
    }
    worker->output.readable = watch_readable(loop, worker->output.fd, read_output, worker);
    worker->messages.readable = watch_readable(loop, worker->messages.fd, read_messages, worker);
    worker_limit_time(worker, options->time_ns);
    *out = worker;
    return NULL;
}

void worker_destroy(struct worker *worker)
{
    if (!worker)
        return;
    if (worker->pid) {
        kill(-worker->pid, SIGKILL);
        waitpid(worker->pid, NULL, 0);
    }
    pipe_end_close(&worker->output);
    pipe_end_close(&worker->messages);
    watch_destroy(worker->child);
    watch_destroy(worker->deadline);
    watch_destroy(worker->nudge);
    buffer_deinit(&worker->line);
    buffer_deinit(&worker->complaint);
    buffer_deinit(&worker->hint);
    free(worker);
}

// A worker leads a group within our session, and is waited for by its own watch.
void worker_reap_orphans(void)
{
    for (siginfo_t ended = {0}; waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid;) {
        if (getpgid(ended.si_pid) == ended.si_pid && getsid(ended.si_pid) == getsid(0))
            return;
        waitpid(ended.si_pid, NULL, 0);
        ended.si_pid = 0;
    }
}
