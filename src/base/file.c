#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define DRAFT_PREFIX ".clrlens-%d-" // with the pid, since a forked child has its parent's drafts open

void file_close(int *fd)
{
    if (*fd >= 0)
        close(file_steal(fd));
}

int file_steal(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

int file_write_all(int fd, const void *data, size_t size)
{
    for (const char *at = data; size;) {
        ssize_t written = write(fd, at, size);
        if (written >= 0) {
            at += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

int file_read_whole(const char *path, size_t limit, struct buffer *out)
{
    enum { STEP = 4096 };
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    for (size_t start = out->size; out->size - start <= limit;) {
        ssize_t size = read(fd, buffer_reserve(out, STEP), STEP);
        if (size == 0)
            return 0;
        if (size > 0)
            out->size += (size_t)size;
        else if (errno != EINTR)
            return errno;
    }
    return EFBIG;
}

struct error *file_write_error(int errnum, const char *name)
{
    struct error *err;
    if (errnum == ENOSPC || errnum == EDQUOT)
        err = error_hint(error_create(ERROR_PARTIAL, "cannot write %s: the disk is full", name),
                         "free some space, or write to another disk");
    else if (errnum == EPIPE)
        err = error_create(ERROR_PARTIAL, "cannot write %s: the pipe was closed by the program that read it", name);
    else
        err = error_errno(ERROR_PARTIAL, errnum, "cannot write %s", name);
    err->errnum = errnum;
    return err;
}

// The only links that are followed: the system's own names for our descriptors.
static bool names_descriptor(const char *path)
{
    return text_equal(path, "/dev/stdout") || text_equal(path, "/dev/stderr") ||
           ((text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) && !strstr(path, ".."));
}

bool file_is_stream(const char *path)
{
    struct stat status;
    return text_equal(path, "-") || names_descriptor(path) ||
           (lstat(path, &status) == 0 && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode)));
}

struct error *file_open_stream(const char *path, int *out_fd)
{
    if (text_equal(path, "-") || text_equal(path, "/dev/stdout"))
        *out_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    else
        *out_fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | (names_descriptor(path) ? 0 : O_NOFOLLOW));
    return *out_fd < 0 ? error_errno(ERROR_INPUT, errno, "cannot open %s", path) : NULL;
}

struct error *file_create_beside(const char *path, int *out_fd, char **out_temporary)
{
    struct stat status;
    if (!*path || text_ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return error_hint(error_create(ERROR_INPUT, "cannot create '%s': that is not the name of a file", path),
                          "add a file name to the folder's");

    const char *slash = strrchr(path, '/');
    AUTO_FREE char *temporary =
        xasprintf("%.*s" DRAFT_PREFIX "XXXXXX", slash ? (int)(slash + 1 - path) : 0, path, (int)getpid());
    *out_fd = mkostemp(temporary, O_CLOEXEC);
    if (*out_fd >= 0) {
        *out_temporary = STEAL(temporary);
        return NULL;
    }
    if (errno == ENOSPC || errno == EDQUOT)
        return file_write_error(errno, path);
    return error_hint(error_errno(ERROR_INPUT, errno, "cannot create %s", path),
                      "give --output a path in a folder that exists and that you can write to");
}

void file_remove_drafts(void)
{
    enum { USUAL_DESCRIPTORS = 1024 };
    char prefix[32], link[32], path[PATH_MAX];
    snprintf(prefix, sizeof prefix, DRAFT_PREFIX, (int)getpid());
    for (int fd = 0; fd < USUAL_DESCRIPTORS; fd++) {
        snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
        ssize_t size = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR ? readlink(link, path, sizeof path - 1) : 0;
        path[MAX_OF(size, 0)] = '\0';
        if (text_starts_with(text_basename(path), prefix))
            unlink(path);
    }
}

struct error *file_create_unlinked(int *out_fd)
{
    const char *folders[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "."};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (!folders[i] || !*folders[i])
            continue;
        AUTO_FREE char *path = xasprintf("%s/.clrlens-XXXXXX", folders[i]);
        *out_fd = mkostemp(path, O_CLOEXEC);
        if (*out_fd >= 0) {
            unlink(path);
            return NULL;
        }
    }
    return error_hint(error_errno(ERROR_PARTIAL, errno, "cannot create a temporary file"),
                      "set TMPDIR to a folder that you can write to");
}

char *file_scratch_name(const char *extension)
{
    const char *folder = getenv("TMPDIR");
    unsigned long long chance = 0;
    (void)!getrandom(&chance, sizeof chance, GRND_NONBLOCK);
    return xasprintf("%s/clrlens-%d-%llx.%s", folder && *folder ? folder : "/tmp", getpid(), chance, extension);
}

bool file_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool file_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

struct error *file_list_folder(const char *path, struct interner *out)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return error_errno(ERROR_INPUT, errno, "cannot list %s", path);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            interner_add_text(out, entries[i]->d_name);
        free(entries[i]);
    }
    return NULL;
}

unsigned file_terminal_width(int fd)
{
    struct winsize size;
    if (!isatty(fd))
        return 0;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}
