#include "target/sockets.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "target/dotnet.h"
#include "target/root.h"

#define PREFIX "dotnet-diagnostic-"

enum { LONGEST_SOCKET_PATH = 107 };

static const char *folder_or_default(const char *tmpdir)
{
    return tmpdir && *tmpdir ? tmpdir : "/tmp";
}

static int open_our_folder(void)
{
    return open(folder_or_default(getenv("TMPDIR")), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

// May leave `identity` borrowed, for a folder that only its owner can enter.
static int open_its_folder(const struct process *process, struct identity *identity)
{
    AUTO_FREE char *tmpdir = process_getenv(process, "TMPDIR");
    const char *path = folder_or_default(tmpdir);
    AUTO_CLOSE int root = process_open(process, *path == '/' ? "root" : "cwd", O_PATH | O_DIRECTORY);
    if (root < 0)
        return -1;
    int fd = root_open(root, path, O_RDONLY | O_DIRECTORY);
    return fd < 0 && identity_borrow(identity, process->owner) ? root_open(root, path, O_RDONLY | O_DIRECTORY) : fd;
}

// Returns 0 or an errno.
static int try_socket(int folder, const char *name, pid_t listener, struct endpoint *out)
{
    struct endpoint endpoint = ENDPOINT_NONE;
    int errnum = endpoint_init(&endpoint, folder, name, O_NOFOLLOW);
    if (errnum || endpoint.pid != listener) {
        endpoint_deinit(&endpoint);
        return errnum ? errnum : ENOENT;
    }
    *out = endpoint;
    return 0;
}

bool sockets_guess(const struct process *process, struct endpoint *out)
{
    SCOPED(identity) struct identity identity = {0};
    AUTO_CLOSE int folder = open_its_folder(process, &identity);
    AUTO_FREE char *name = xasprintf(PREFIX "%d-%" PRIu64 "-socket", process->inner_pid, process->stat.start_ticks);
    return folder >= 0 && try_socket(folder, name, process->pid, out) == 0;
}

bool sockets_guess_portless(struct process *process, struct endpoint *out)
{
    return dotnet_detect(process) && process->runtime && text_starts_with(process->runtime, "3.") &&
           sockets_guess(process, out);
}

// Of two reasons for failure, the one that says more about the process.
static int more_telling(int a, int b)
{
    static const int order[] = {EAGAIN, EACCES, EPERM, ECONNREFUSED};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (a == order[i] || b == order[i])
            return order[i];
    return ENOENT;
}

// Takes over `folder`, which is -1 with errno set if it would not open. Returns 0 or an errno.
static int search(int folder, pid_t inner_pid, pid_t listener, struct endpoint *out)
{
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);
    if (!entries) {
        int errnum = errno;
        file_close(&folder);
        return more_telling(errnum, ENOENT);
    }
    AUTO_FREE char *prefix = xasprintf(PREFIX "%d-", inner_pid);
    int errnum = ENOENT;
    for (const struct dirent *entry; errnum && (entry = readdir(entries));) {
        // Under a long TMPDIR the runtime cuts the name short.
        if (text_starts_with(entry->d_name, prefix) || text_starts_with(prefix, entry->d_name)) {
            int result = try_socket(folder, entry->d_name, listener, out);
            errnum = result ? more_telling(errnum, result) : 0;
        }
    }
    closedir(entries);
    return errnum;
}

static int search_its_folder(const struct process *process, struct endpoint *out)
{
    SCOPED(identity) struct identity identity = {0};
    return search(open_its_folder(process, &identity), process->inner_pid, process->pid, out);
}

static struct error *unreachable(const char *reason, const char *hint)
{
    return error_hint(error_create(ERROR_UNREACHABLE, "%s", reason), "%s", hint);
}

static struct error *explain_refusal(const struct process *process)
{
    if (process->owner.uid == geteuid())
        return unreachable("permission denied, although it runs as the same user",
                           "it has a group or capabilities that we lack: run with the same ones, or with SYS_PTRACE");
    return error_hint(
        error_create(ERROR_UNREACHABLE, "permission denied: it belongs to another user (uid %u)", process->owner.uid),
        "run as that user, or as root with the capabilities SETUID and SETGID");
}

static struct error *explain(struct process *process, int errnum)
{
    bool refused = errnum == EACCES || errnum == EPERM;
    if (errnum == EAGAIN)
        return unreachable("its runtime no longer accepts connections", "see whether the process is frozen or hung");
    if (refused)
        return explain_refusal(process);
    if (!dotnet_detect(process))
        return unreachable("it is not a .NET process", "`clrlens ps` lists those that are");

    const char *variable = dotnet_disabling_variable(process);
    if (variable)
        return error_hint(error_create(ERROR_UNREACHABLE, "its diagnostics are turned off by %s=0", variable),
                          "restart it without that variable");
    if (errnum == ECONNREFUSED)
        return unreachable("its diagnostics socket is stale: nothing listens on it", "restart the process");
    AUTO_FREE char *tmpdir = process_getenv(process, "TMPDIR");
    if (tmpdir && strlen(tmpdir) + 1 >= LONGEST_SOCKET_PATH)
        return unreachable("its TMPDIR is too long to hold a diagnostics socket", "restart it with a shorter TMPDIR");
    if (dotnet_is_aot(process))
        return error_hint(
            error_create(ERROR_UNREACHABLE, "it was compiled with Native AOT, and has no diagnostics socket"),
            DOTNET_AOT_HINT ". If it was, its %s was read-only or has been cleaned", folder_or_default(tmpdir));
    return error_hint(error_create(ERROR_UNREACHABLE, "it has no diagnostics socket in %s", folder_or_default(tmpdir)),
                      "the folder was read-only or has been cleaned, or runtimeconfig.json turns diagnostics off; "
                      "mend that and restart the process");
}

struct error *sockets_find(struct process *process, struct endpoint *out)
{
    if (sockets_guess(process, out))
        return NULL;
    int errnum = search_its_folder(process, out);
    // A sidecar that may not look into the process's root may still share its /tmp.
    if (!errnum || search(open_our_folder(), process->inner_pid, process->pid, out) == 0)
        return NULL;
    return explain(process, errnum);
}

void sockets_each_foreign(void (*found)(void *context, pid_t inner_pid, struct endpoint endpoint), void *context)
{
    DIR *entries = opendir(folder_or_default(getenv("TMPDIR")));
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct endpoint endpoint;
        if (text_starts_with(entry->d_name, PREFIX) && try_socket(dirfd(entries), entry->d_name, 0, &endpoint) == 0)
            found(context, (pid_t)strtol(entry->d_name + strlen(PREFIX), NULL, 10), endpoint);
    }
    closedir(entries);
}

bool sockets_has_stale(pid_t pid)
{
    SCOPED(endpoint) struct endpoint endpoint = ENDPOINT_NONE;
    return search(open_our_folder(), pid, pid, &endpoint) == ECONNREFUSED;
}
