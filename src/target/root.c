#include "target/root.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

int root_open(int root, const char *path, int flags)
{
    if (*path == '/') {
        struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
        int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
        if (fd >= 0 || (errno != ENOSYS && errno != EPERM && errno != EAGAIN)) // an old kernel or filter; a race
            return fd;
    }
    AUTO_FREE char *relative = xasprintf("./%s", path);
    return openat(root, relative, flags | O_CLOEXEC);
}
