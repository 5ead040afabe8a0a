#include "net/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

char *folder_of_user(const char *variable, const char *usual, const char *name)
{
    const char *given = getenv(variable), *home = getenv("HOME");
    if (given && *given == '/')
        return xasprintf("%s/%s", given, name);
    return home && *home ? xasprintf("%s/%s/%s", home, usual, name) : NULL;
}

int folder_make(const char *path, unsigned mode)
{
    AUTO_FREE char *copy = xasprintf("%s/", path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        int errnum = mkdir(copy, mode) == 0 ? folder_sync_around(copy) : errno;
        if (errnum && !file_is_folder(copy))
            return errnum == EEXIST ? ENOTDIR : errnum;
    }
    return 0;
}

int folder_sync_around(const char *file_path)
{
    AUTO_FREE char *copy = xstrdup(file_path);
    AUTO_CLOSE int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    // A folder that we may only write to cannot be opened, and some network file systems refuse to sync one.
    return fd < 0 || fsync(fd) == 0 || errno == EINVAL ? 0 : errno;
}
