#include "inspect/space.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

void space_destroy(struct space *space)
{
    if (!space)
        return;
    core_deinit(&space->core);
    space->destroy(space);
}

bool space_read(struct space *space, uint64_t address, void *out, size_t size)
{
    bool is_whole = true;
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *bytes = space->view(space, address + done, MIN_OF(size - done, SPACE_WINDOW / 4), &part);
        part = MIN_OF(part, size - done);
        if (bytes)
            memcpy((char *)out + done, bytes, part);
        else
            memset((char *)out + done, 0, part);
        is_whole &= bytes != NULL;
    }
    return is_whole;
}

struct loaded_image {
    struct space *space;
    uint64_t base;
};

static bool read_image(void *context, uint64_t offset, void *out, size_t size)
{
    const struct loaded_image *image = context;
    return space_read(image->space, image->base + offset, out, size);
}

struct build_id space_build_id(struct space *space, uint64_t base)
{
    return elf_build_id(&(struct elf_file){&(struct loaded_image){space, base}, read_image}, true);
}

// Without openat2, an absolute link leads to this machine's file of that name.
static int find(int root, const char *path, int flags)
{
    flags |= O_PATH | O_CLOEXEC;
    if (root < 0)
        return open(path, flags);
    struct open_how how = {.flags = (unsigned)flags, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    return fd >= 0 || (errno != ENOSYS && errno != EPERM) ? fd : openat(root, path + strspn(path, "/"), flags);
}

// It is looked at before it is opened, since opening a device may already do something.
int root_open_file(int root, const char *path)
{
    AUTO_CLOSE int found = find(root, path, 0);
    struct stat status;
    if (found < 0 || fstat(found, &status) < 0 || !S_ISREG(status.st_mode))
        return -1;
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", found);
    return open(link, O_RDONLY | O_CLOEXEC);
}

int root_open_folder(int root, const char *path)
{
    return find(root, path, O_DIRECTORY);
}

char *mapped_path(const char *path)
{
    static const char deleted[] = " (deleted)";
    return xstrndup(path, strlen(path) - (text_ends_with(path, deleted) ? strlen(deleted) : 0));
}
