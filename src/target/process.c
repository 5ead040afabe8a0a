#include "target/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

int process_open(const struct process *process, const char *name, int flags)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", process->pid, name);
    SCOPED(identity) struct identity identity = {0};
    int fd = open(path, flags | O_CLOEXEC);
    if (fd < 0 && identity_borrow(&identity, process->owner))
        fd = open(path, flags | O_CLOEXEC);
    return fd;
}

const char *process_read(const struct process *process, const char *name, struct buffer *out)
{
    AUTO_CLOSE int fd = process_open(process, name, O_RDONLY);
    return fd < 0 ? NULL : procfs_reread(fd, out);
}

char *process_link(const struct process *process, const char *name)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", process->pid, name);
    SCOPED(identity) struct identity identity = {0};
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);
    if (size < 0 && identity_borrow(&identity, process->owner))
        size = readlink(path, target, sizeof target);
    return size < 0 ? NULL : xstrndup(target, (size_t)size);
}

static bool is_assembly(const char *path)
{
    return text_has_extension(path, ".dll") || text_has_extension(path, ".exe");
}

// The host takes `dotnet [exec] [--OPTION VALUE]... APP.dll`. Any other first word is a command of the SDK.
static const char *find_entry(const char *arguments, const char *end)
{
    if (!text_equal(text_basename(arguments), "dotnet"))
        return arguments;
    bool is_value = false;
    for (const char *word = arguments + strlen(arguments) + 1; word < end; word += strlen(word) + 1) {
        if (!is_value && *word != '-' && !text_equal(word, "exec"))
            return is_assembly(word) ? word : arguments;
        is_value = !is_value && *word == '-';
    }
    return arguments;
}

void process_set_arguments(struct process *process, const char *arguments, size_t size)
{
    struct buffer command = {0};
    for (const char *word = arguments; word < arguments + size; word += strlen(word) + 1) {
        if (word != arguments)
            buffer_put_char(&command, ' ');
        text_put_shell_word(&command, word);
    }
    process->command = buffer_detach(&command);
    process->program = xstrdup(arguments);
    process->entry = xstrdup(find_entry(arguments, arguments + size));
    const char *file = text_basename(process->entry);
    process->name = xstrndup(file, strlen(file) - (is_assembly(file) ? strlen(".dll") : 0));
}

// The second of the real, effective, saved and file system ids.
static unsigned effective_id(const char *status, const char *key)
{
    char *rest;
    (void)strtoul(procfs_field(status, key), &rest, 10);
    return (unsigned)strtoul(rest, NULL, 10);
}

static bool is_alive(const struct task_stat *stat)
{
    return stat->state != 'Z' && stat->state != 'X';
}

bool process_init(struct process *process, pid_t pid)
{
    SCOPED(buffer) struct buffer text = {0};
    struct process found = {.pid = pid, .owner = {geteuid(), getegid()}};
    const char *status = process_read(&found, "status", &text);
    if (!status)
        return false;
    pid_t leader = (pid_t)procfs_number(status, "Tgid:");
    if (leader && leader != pid)
        return process_init(process, leader);
    found.inner_pid = procfs_inner_id(status, pid);
    found.owner = (struct owner){effective_id(status, "Uid:"), effective_id(status, "Gid:")};
    if (!procfs_parse_stat(process_read(&found, "stat", &text), &found.stat) || !is_alive(&found.stat))
        return false;

    if (process_read(&found, "cmdline", &text) && *text.data)
        process_set_arguments(&found, text.data, text.size);
    else
        process_set_arguments(&found, found.stat.name, strlen(found.stat.name));
    *process = found;
    return true;
}

void process_deinit(struct process *process)
{
    free(process->command);
    free(process->program);
    free(process->entry);
    free(process->name);
    free(process->runtime);
    *process = (struct process){0};
}

bool process_stat(const struct process *process, struct task_stat *out)
{
    SCOPED(buffer) struct buffer text = {0};
    return procfs_parse_stat(process_read(process, "stat", &text), out) && is_alive(out) &&
           out->start_ticks == process->stat.start_ticks;
}

char *process_getenv(const struct process *process, const char *name)
{
    SCOPED(buffer) struct buffer text = {0};
    const char *variables = process_read(process, "environ", &text);
    for (const char *at = variables; at && at < variables + text.size; at += strlen(at) + 1)
        if (text_starts_with(at, name) && at[strlen(name)] == '=')
            return xstrdup(at + strlen(name) + 1);
    return NULL;
}

int64_t process_age_ns(const struct process *process)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec - procfs_ticks_to_ns(process->stat.start_ticks);
}

bool process_descends_from(const struct process *process, pid_t ancestor)
{
    SCOPED(buffer) struct buffer text = {0};
    struct task_stat stat = process->stat;
    while (stat.parent > 1 && stat.parent != ancestor) {
        struct process parent = {.pid = stat.parent, .owner = process->owner};
        if (!procfs_parse_stat(process_read(&parent, "stat", &text), &stat))
            return false;
    }
    return stat.parent == ancestor;
}

bool process_is_named(const struct process *process, const char *name)
{
    return text_same(name, process->name) || text_same(name, text_basename(process->entry)) ||
           text_same(name, text_basename(process->program)) || text_same(name, process->stat.name);
}

// A folder has two links, and one more for each folder in it. Where /proc does not count them, we cannot tell.
static bool has_one_thread(DIR *proc, pid_t pid)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "%d/task", pid);
    return fstatat(dirfd(proc), path, &status, 0) == 0 && status.st_nlink == 3;
}

void process_list_init(struct process_list *list)
{
    *list = (struct process_list){0};
    DIR *proc = opendir("/proc");
    if (!proc)
        return;
    pid_t self = getpid();
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct process process;
        if (pid > 0 && pid != self && !has_one_thread(proc, pid) && process_init(&process, pid))
            *array_push(list) = process;
    }
    closedir(proc);
}

void process_list_deinit(struct process_list *list)
{
    array_each (process, list)
        process_deinit(process);
    array_deinit(list);
}
