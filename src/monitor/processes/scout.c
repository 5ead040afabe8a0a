#include "monitor/processes/scout.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "target/dotnet.h"
#include "target/sockets.h"

// Within this time a new process has become a runtime, unless a script runs first.
#define YOUTH_NS (5 * NS_PER_SECOND)
#define SWEEP_NS (20 * NS_PER_SECOND)

// In place of a time.
enum { GROWN_UP = 1 };

void scout_deinit(struct scout *scout)
{
    map_deinit(&scout->first_seen);
}

// A folder has two links, and one more for each folder in it.
static bool has_one_thread(DIR *proc, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/task", name);
    struct stat status;
    return fstatat(dirfd(proc), path, &status, 0) == 0 && status.st_nlink == 3;
}

// Reading a process's mappings is costly, so `is_thorough` only once.
static void examine(struct scout *scout, pid_t pid, bool is_thorough)
{
    SCOPED(candidate) struct candidate candidate = {.endpoint = ENDPOINT_NONE};
    struct process *process = &candidate.process;
    if (!process_init(process, pid))
        return;
    if (!sockets_guess(process, &candidate.endpoint)) {
        if (!is_thorough || !dotnet_detect(process))
            return;
        candidate.obstacle = sockets_find(process, &candidate.endpoint);
    }
    if (candidate.obstacle)
        messenger_say(&scout->listener.messenger, MESSAGE_WARNING, "cannot reach process %d (%s): %s; %s", pid,
                      process->name, candidate.obstacle->message, candidate.obstacle->hint);
    else
        scout->listener.found(scout->listener.context, &candidate);
}

static void look_at_processes(struct scout *scout, int64_t now_ns, bool sweeps)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    struct map seen = {0};
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid <= 0)
            continue;
        int64_t first_ns = (int64_t)map_get(&scout->first_seen, (uint64_t)pid);
        first_ns = first_ns ? first_ns : now_ns;
        bool comes_of_age = first_ns != GROWN_UP && now_ns - first_ns >= YOUTH_NS;
        *map_at(&seen, (uint64_t)pid) = comes_of_age ? GROWN_UP : (uint64_t)first_ns;
        if ((sweeps || first_ns != GROWN_UP) && !scout->listener.knows(scout->listener.context, pid) &&
            !has_one_thread(proc, entry->d_name))
            examine(scout, pid, comes_of_age);
    }
    closedir(proc);
    map_deinit(&scout->first_seen);
    scout->first_seen = seen;
}

static void on_foreign(void *context, pid_t inner_pid, struct endpoint endpoint)
{
    struct scout *scout = context;
    SCOPED(candidate) struct candidate candidate = {{.inner_pid = inner_pid}, endpoint};
    scout->listener.found(scout->listener.context, &candidate);
}

// A socket is there a moment before it listens, so a recent change counts too.
static bool folder_has_changed(struct scout *scout)
{
    const char *folder = getenv("TMPDIR");
    struct stat status;
    if (stat(folder && *folder ? folder : "/tmp", &status) < 0)
        return false;
    int64_t changed_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
    bool has_changed = changed_ns != scout->folder_changed_ns;
    if (llabs(clock_unix_ns() - changed_ns) > NS_PER_SECOND)
        scout->folder_changed_ns = changed_ns;
    return has_changed;
}

void scout_look(struct scout *scout)
{
    int64_t now_ns = clock_monotonic_ns();
    bool sweeps = now_ns - scout->swept_ns >= SWEEP_NS;
    if (sweeps)
        scout->swept_ns = now_ns;
    look_at_processes(scout, now_ns, sweeps);
    if (folder_has_changed(scout) || sweeps)
        sockets_each_foreign(on_foreign, scout);
}
