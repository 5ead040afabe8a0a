#include "inspect/pause.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

#include "base/map.h"
#include "base/units.h"
#include "inspect/live_space.h"

#define PATIENCE_NS (2 * NS_PER_SECOND)

struct tracer {
    const struct process *process;
    struct pause *pause;
    struct error *(*work)(void *context);
    void *context;
    struct error *failure;

    int64_t start_ns;
    struct map seen;
    ARRAY(pid_t) seized; // and not yet known to have stopped
};

void pause_deinit(struct pause *pause)
{
    array_deinit(&pause->threads);
}

// A thread that is ending refuses too, so only a refusal by the first counts.
static struct error *seize_new_threads(struct tracer *tracer)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/task", tracer->process->pid);
    DIR *folder = opendir(path);
    if (!folder)
        return error_create(ERROR_UNREACHABLE, "it has ended");
    int errnum = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id <= 0 || (*map_at(&tracer->seen, (uint64_t)id))++)
            continue;
        if (ptrace(PTRACE_SEIZE, id, NULL, NULL) == 0 && ptrace(PTRACE_INTERRUPT, id, NULL, NULL) == 0)
            *array_push(&tracer->seized) = id;
        else if (id == tracer->process->pid && (errnum = errno))
            break;
    }
    closedir(folder);
    return !errnum           ? NULL
           : errnum == ESRCH ? error_create(ERROR_UNREACHABLE, "it has ended")
                             : live_space_refusal(tracer->process);
}

static void note_stopped(struct tracer *tracer, pid_t id)
{
    struct paused_thread *thread = array_push(&tracer->pause->threads);
    *thread = (struct paused_thread){id, {(uint32_t)id}};
    ptrace(PTRACE_GETREGSET, id, NT_PRSTATUS,
           &(struct iovec){thread->inside.registers, sizeof thread->inside.registers});
    if (tracer->process->inner_pid == tracer->process->pid)
        return;
    SCOPED(buffer) struct buffer status = {0};
    AUTO_FREE char *name = xasprintf("task/%d/status", id);
    thread->inside.id = (uint32_t)procfs_inner_id(process_read(tracer->process, name, &status), id);
}

static void await_stop(struct tracer *tracer, pid_t id)
{
    for (int status;;) {
        pid_t found = waitpid(id, &status, __WALL | WNOHANG);
        if (found < 0 || (found && !WIFSTOPPED(status)))
            return;
        if (found && status >> 16 == PTRACE_EVENT_STOP) {
            note_stopped(tracer, id);
            return;
        }
        if (found) {
            // A signal came first. It is handed on at once, since it would be lost if we died while we held it.
            ptrace(PTRACE_INTERRUPT, id, NULL, NULL);
            ptrace(PTRACE_CONT, id, NULL, (long)WSTOPSIG(status));
        } else if (clock_monotonic_ns() - tracer->start_ns > PATIENCE_NS) {
            tracer->pause->late_count++;
            return;
        } else {
            nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_US}, NULL);
        }
    }
}

// A thread may start another before it stops, so the list is read until it has nothing new.
static struct error *stop_all(struct tracer *tracer)
{
    do {
        tracer->seized.count = 0;
        TRY(seize_new_threads(tracer));
        array_each (id, &tracer->seized)
            await_stop(tracer, *id);
    } while (tracer->seized.count);
    return NULL;
}

static void *trace(void *context)
{
    struct tracer *tracer = context;
    tracer->start_ns = clock_monotonic_ns();
    tracer->failure = stop_all(tracer);
    if (!tracer->failure)
        tracer->failure = tracer->work(tracer->context);
    array_each (thread, &tracer->pause->threads)
        ptrace(PTRACE_DETACH, thread->id, NULL, NULL);
    tracer->pause->duration_ns = clock_monotonic_ns() - tracer->start_ns;
    return NULL;
}

struct error *pause_run(const struct process *process, struct pause *pause, struct error *(*work)(void *context),
                        void *context)
{
    // Ctrl+Z must wait: it would stop us, and so leave the process standing.
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stops, &before);

    struct tracer tracer = {process, pause, work, context};
    pthread_t thread;
    int errnum = pthread_create(&thread, NULL, trace, &tracer);
    if (!errnum)
        pthread_join(thread, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    map_deinit(&tracer.seen);
    array_deinit(&tracer.seized);
    return errnum ? error_errno(ERROR_UNREACHABLE, errnum, "cannot start a thread") : tracer.failure;
}
