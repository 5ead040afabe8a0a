#include "target/root.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

// Without openat2, an absolute link leads to this machine's file of that name.
int root_open(int root, const char *path, int flags)
{
    if (root < 0)
        return open(path, flags | O_CLOEXEC);
    if (*path == '/') {
        struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
        int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
        if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN)) // an old kernel or filter; a race
            return fd;
    }
    AUTO_FREE char *relative = xasprintf("./%s", path);
    return openat(root, relative, flags | O_CLOEXEC);
}

static char *path_of(int fd)
{
    return xasprintf("/proc/self/fd/%d", fd);
}

static int find_file(int root, const char *path)
{
    AUTO_CLOSE int found = root_open(root, path, O_PATH);
    struct stat status;
    if (found < 0 || fstat(found, &status) < 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status.st_mode) ? file_steal(&found) : -1;
}

int root_open_file(int root, const char *path)
{
    AUTO_CLOSE int found = find_file(root, path);
    AUTO_FREE char *link = found < 0 ? NULL : path_of(found);
    return link ? open(link, O_RDONLY | O_CLOEXEC) : -1;
}

bool root_read_file(int root, const char *path, size_t limit, struct buffer *out)
{
    AUTO_CLOSE int found = find_file(root, path);
    AUTO_FREE char *link = path_of(found);
    out->size = 0;
    return found >= 0 && file_read_whole(link, limit, out) == 0;
}

bool root_read_at(void *descriptor, uint64_t offset, void *out, size_t size)
{
    return offset <= INT64_MAX && pread(*(const int *)descriptor, out, size, (off_t)offset) == (ssize_t)size;
}

const char *root_inner_path(const char *root_path, const char *path)
{
    size_t size = root_path ? strlen(root_path) : 0;
    return size > 1 && strncmp(path, root_path, size) == 0 && path[size] == '/' ? path + size : path;
}

int root_open_mapped(const struct process *process, const char *path)
{
    AUTO_CLOSE int root = process_open(process, "root", O_PATH | O_DIRECTORY);
    if (root < 0 || *path != '/')
        return -1;
    AUTO_FREE char *root_path = process_link(process, "root");
    SCOPED(identity) struct identity identity = {0};
    path = root_inner_path(root_path, path);
    int fd = root_open_file(root, path);
    return fd < 0 && identity_borrow(&identity, process->owner) ? root_open_file(root, path) : fd;
}
