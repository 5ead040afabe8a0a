#include "capture/dump/bundle.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "target/mappings.h"
#include "target/root.h"

// Marks a folder as ours to replace.
#define MARKER ".clrlens-bundle"

struct bundle {
    const struct process *process;
    const struct messenger *messenger;
    const char *name;
    int root, folder;
    struct interner tried, library_folders;
    struct bundle_summary summary;
};

static void bundle_deinit(struct bundle *bundle)
{
    file_close(&bundle->root);
    file_close(&bundle->folder);
    interner_deinit(&bundle->tried);
    interner_deinit(&bundle->library_folders);
}

static int open_theirs(const struct bundle *bundle, const char *path, int flags)
{
    SCOPED(identity) struct identity identity = {0};
    identity_assume(&identity, bundle->process->owner); // so that we copy nothing that the process could not read
    return root_open(bundle->root, path, flags);
}

static bool is_program(int fd)
{
    char magic[4];
    return pread(fd, magic, sizeof magic, 0) == sizeof magic &&
           (!memcmp(magic, "\177ELF", 4) || !memcmp(magic, "MZ", 2));
}

// Returns 0 or an errno. `path` is absolute, and the bundle has no links to folders.
static int write_file(struct bundle *bundle, const char *path, int source, const struct stat *status)
{
    AUTO_FREE char *parents = xstrdup(path + 1);
    for (char *slash = parents; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = 0;
        mkdirat(bundle->folder, parents, 0755);
    }
    AUTO_CLOSE int fd = openat(bundle->folder, path + 1, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               status->st_mode & S_IXUSR ? 0755 : 0644);
    if (fd < 0)
        return errno;
    for (off_t done = 0; done < status->st_size;) {
        ssize_t size = sendfile(fd, source, &done, (size_t)(status->st_size - done));
        if (size <= 0)
            return size ? errno : EIO;
    }
    bundle->summary.files++;
    bundle->summary.bytes += (uint64_t)status->st_size;
    return 0;
}

enum need { IF_PRESENT, IF_PROGRAM };

static struct error *save_file(struct bundle *bundle, const char *path, enum need need)
{
    if (*path != '/' || strstr(path, "/../") || interner_find(&bundle->tried, path, strlen(path)))
        return NULL;
    interner_add_text(&bundle->tried, path);
    // Its kind is looked at first, because opening a device can do things.
    AUTO_CLOSE int handle = open_theirs(bundle, path, O_PATH);
    struct stat status;
    if (handle >= 0 && (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode)))
        return NULL;
    AUTO_CLOSE int fd = handle < 0 ? -1 : open_theirs(bundle, path, O_RDONLY | O_NONBLOCK);
    if (fd < 0 && need == IF_PROGRAM && (strstr(path, ".so") || strstr(path, ".dll")))
        messenger_say(bundle->messenger, MESSAGE_WARNING, "the bundle lacks %s: %s", path, strerror(errno));
    if (fd < 0 || (need == IF_PROGRAM && !is_program(fd)))
        return NULL;
    int errnum = write_file(bundle, path, fd, &status);
    return errnum ? file_write_error(errnum, bundle->name) : NULL;
}

static struct error *save_mapped(struct bundle *bundle, const char *path)
{
    const char *name = text_basename(path);
    int folder_size = (int)(name - path);
    TRY(save_file(bundle, path, IF_PROGRAM));
    if (strstr(name, ".so"))
        interner_add(&bundle->library_folders, path, (size_t)folder_size);
    if (text_has_extension(name, ".dll")) {
        AUTO_FREE char *symbols = xasprintf("%.*spdb", (int)(strlen(path) - strlen("dll")), path);
        return save_file(bundle, symbols, IF_PRESENT);
    }
    if (!text_equal(name, "libcoreclr.so"))
        return NULL;
    AUTO_FREE char *access = xasprintf("%.*slibmscordaccore.so", folder_size, path);
    return save_file(bundle, access, IF_PROGRAM);
}

// Such as libstdc++.so.6, for libstdc++.so.6.0.30 in the same folder. They become hard links, which lead nowhere else
// however the bundle is packed.
static void save_links(struct bundle *bundle, const char *folder)
{
    AUTO_CLOSE int fd = open_theirs(bundle, folder, O_RDONLY | O_DIRECTORY);
    AUTO_CLOSE int ours = openat(bundle->folder, folder[1] ? folder + 1 : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = fd < 0 || ours < 0 ? NULL : fdopendir(file_steal(&fd));
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char target[PATH_MAX] = "";
        if (readlinkat(dirfd(entries), entry->d_name, target, sizeof target - 1) > 0 && !strchr(target, '/'))
            (void)!linkat(ours, target, ours, entry->d_name, 0);
    }
    closedir(entries);
}

static struct error *fill(struct bundle *bundle)
{
    static const char *const loaders[] = {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"};
    SCOPED(mappings) struct mappings mappings;
    if (!mappings_init(&mappings, bundle->process))
        return error_errno(ERROR_PARTIAL, errno, "cannot list the process's files");
    for (struct mapping mapping; mappings_next(&mappings, &mapping);)
        TRY(save_mapped(bundle, mapping.path));
    if (!bundle->summary.files)
        return error_create(ERROR_PARTIAL, "none of the process's files could be read");
    for (size_t i = 0; i < COUNT_OF(loaders); i++)
        TRY(save_file(bundle, loaders[i], IF_PRESENT));
    for (uint32_t id = 1; id < interner_limit(&bundle->library_folders); id++)
        save_links(bundle, interner_text(&bundle->library_folders, id));
    AUTO_CLOSE int marker = openat(bundle->folder, MARKER, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    return marker < 0 ? file_write_error(errno, bundle->name) : NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_folder(const char *path)
{
    enum { OPEN_FOLDERS = 16 };
    nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

struct error *bundle_check(const struct process *process, const char *folder)
{
    AUTO_CLOSE int root = process_open(process, "root", O_PATH | O_DIRECTORY);
    if (root < 0)
        return error_hint(
            error_create(ERROR_UNSUPPORTED, "--bundle needs the process's files, which cannot be seen from here"),
            "leave it out, and later give --sysroot the unpacked image");
    struct stat status;
    AUTO_FREE char *marker = xasprintf("%s/" MARKER, folder);
    if (lstat(folder, &status) != 0 ||
        (S_ISDIR(status.st_mode) && status.st_uid == geteuid() && access(marker, F_OK) == 0))
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "%s is in the way, and is not a bundle of yours", folder),
                      "move it, or give the dump another name");
}

struct error *bundle_save(const struct process *process, const char *folder, const struct messenger *messenger,
                          struct bundle_summary *out)
{
    TRY(bundle_check(process, folder));
    AUTO_FREE char *temporary = xasprintf("%s.XXXXXX", folder);
    if (!mkdtemp(temporary))
        return file_write_error(errno, folder);
    SCOPED(bundle)
    struct bundle bundle = {process, messenger, folder, process_open(process, "root", O_PATH | O_DIRECTORY),
                            open(temporary, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    struct error *err = fill(&bundle);
    if (!err) {
        remove_folder(folder);
        err = rename(temporary, folder) == 0 ? NULL : file_write_error(errno, folder);
    }
    if (err)
        remove_folder(temporary);
    *out = bundle.summary;
    return err;
}
