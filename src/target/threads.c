#include "target/threads.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/map.h"

struct thread {
    pid_t id, inner_id;
    int schedstat; // or -1, once descriptors are scarce
    uint64_t cpu_ns, system_ns, queued_ns;
    bool reported, listed;
};

struct threads {
    const struct process *process;
    DIR *folder;
    ARRAY(struct thread) all;
    struct map indexes; // id -> index + 1
    size_t spare_descriptors;
    struct buffer text;
};

size_t threads_descriptor_budget(void)
{
    enum { RESERVED = 64 }; // for sessions, the output and libraries
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return MAX_OF(limit.rlim_cur, RESERVED) - RESERVED;
}

struct threads *threads_create(const struct process *process)
{
    struct threads *threads = NEW(struct threads);
    AUTO_FREE char *path = xasprintf("/proc/%d/task", process->pid);
    threads->process = process;
    threads->folder = opendir(path);
    threads->spare_descriptors = threads_descriptor_budget() / 4; // a recording has two of us, and perf events besides
    return threads;
}

void threads_destroy(struct threads *threads)
{
    if (!threads)
        return;
    if (threads->folder)
        closedir(threads->folder);
    array_each (thread, &threads->all)
        file_close(&thread->schedstat);
    array_deinit(&threads->all);
    map_deinit(&threads->indexes);
    buffer_deinit(&threads->text);
    free(threads);
}

static int open_file(const struct threads *threads, pid_t id, const char *name)
{
    char path[32];
    snprintf(path, sizeof path, "%d/%s", id, name);
    return openat(dirfd(threads->folder), path, O_RDONLY | O_CLOEXEC);
}

static const char *read_file(struct threads *threads, pid_t id, const char *name)
{
    AUTO_CLOSE int fd = open_file(threads, id, name);
    return fd < 0 ? NULL : procfs_reread(fd, &threads->text);
}

static struct thread *find_or_add(struct threads *threads, pid_t id)
{
    uint64_t *number = map_at(&threads->indexes, (uint64_t)id);
    if (!*number) {
        struct thread thread = {id, id, threads->spare_descriptors ? open_file(threads, id, "schedstat") : -1};
        threads->spare_descriptors -= thread.schedstat >= 0;
        if (threads->process->inner_pid != threads->process->pid)
            thread.inner_id = procfs_inner_id(read_file(threads, id, "status"), id);
        *array_push(&threads->all) = thread;
        *number = threads->all.count;
    }
    return &threads->all.items[*number - 1];
}

static void forget_ended(struct threads *threads)
{
    size_t kept = 0;
    map_clear(&threads->indexes);
    array_each (thread, &threads->all) {
        if (thread->listed) {
            thread->listed = false;
            threads->all.items[kept++] = *thread;
            *map_at(&threads->indexes, (uint64_t)thread->id) = kept;
        } else {
            threads->spare_descriptors += thread->schedstat >= 0;
            file_close(&thread->schedstat);
        }
    }
    threads->all.count = kept;
}

// Returns whether there is news, and then fills `stat`.
static bool update(struct threads *threads, struct thread *thread, struct task_stat *stat)
{
    const char *text = thread->schedstat >= 0 ? procfs_reread(thread->schedstat, &threads->text)
                                              : read_file(threads, thread->id, "schedstat");
    thread->listed = text || thread->schedstat < 0; // if not, the id may have passed to a new thread
    uint64_t cpu_ns = procfs_number(text, "");
    if (cpu_ns && cpu_ns == thread->cpu_ns)
        return false;
    thread->queued_ns = procfs_number(text ? strchr(text, ' ') : NULL, "");
    if (!thread->listed || !procfs_parse_stat(read_file(threads, thread->id, "stat"), stat))
        return false;
    if (!cpu_ns) // a kernel without schedstat
        cpu_ns = stat->user_ns + stat->system_ns;
    bool news = !thread->reported || cpu_ns != thread->cpu_ns;
    thread->cpu_ns = MAX_OF(thread->cpu_ns, cpu_ns);
    thread->system_ns = MAX_OF(thread->system_ns, stat->system_ns);
    thread->reported = true;
    return news;
}

void threads_poll(struct threads *threads, void (*changed)(void *context, const struct thread_account *account),
                  void *context)
{
    if (!threads->folder)
        return;
    rewinddir(threads->folder);
    for (const struct dirent *entry; (entry = readdir(threads->folder));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id <= 0)
            continue;
        struct thread *thread = find_or_add(threads, id), before = *thread;
        struct task_stat stat;
        if (update(threads, thread, &stat))
            changed(context,
                    &(struct thread_account){id, thread->inner_id, stat.name, thread->cpu_ns, thread->system_ns,
                                             thread->cpu_ns - before.cpu_ns, thread->system_ns - before.system_ns,
                                             stat.state, thread->queued_ns});
    }
    forget_ended(threads);
}

pid_t threads_inner_id(struct threads *threads, pid_t id)
{
    bool has_other_ids = threads->folder && threads->process->inner_pid != threads->process->pid;
    return has_other_ids ? find_or_add(threads, id)->inner_id : id;
}
