#include "capture/dump/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "target/root.h"

enum { OPEN_OURS = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };

static void name_stage(struct dump_stage *stage, const char *folder, const char *name)
{
    stage->folder_path = xstrdup(folder);
    stage->path = xasprintf("%s/%s", text_equal(folder, "/") ? "" : folder, name);
    stage->disk = dump_disk_measure(stage->folder, stage->folder_path);
}

static void name_anew(struct dump_stage *stage, const char *folder)
{
    AUTO_FREE char *scratch = file_scratch_name("dmp");
    name_stage(stage, folder, text_basename(scratch));
}

static bool is_usable(const char *folder)
{
    return folder && *folder == '/' && !strchr(folder, '%');
}

// Only a process of our own user gets the output itself: any other could swap the file before we rename it.
static bool stage_in_output(struct dump_stage *stage, int root, const char *output)
{
    AUTO_FREE char *path = output && stage->owner.uid == geteuid() ? realpath(output, NULL) : NULL;
    AUTO_CLOSE int fd = is_usable(path) ? root_open(root, path, O_RDWR | O_NOFOLLOW | O_NONBLOCK) : -1;
    struct stat ours, theirs;
    if (fd < 0 || stat(path, &ours) != 0 || fstat(fd, &theirs) != 0 || ours.st_dev != theirs.st_dev ||
        ours.st_ino != theirs.st_ino)
        return false;
    char *slash = strrchr(path, '/');
    *slash = 0;
    const char *folder = *path ? path : "/";
    stage->folder = root_open(root, folder, O_PATH | O_DIRECTORY);
    stage->fd = file_steal(&fd);
    stage->is_output = true;
    name_stage(stage, folder, slash + 1);
    return true;
}

// Creating the file as the process's user shows that it may write there. Returns 0 or an errno.
static int stage_in_folder(struct dump_stage *stage, int root, const char *folder)
{
    if (!is_usable(folder))
        return EINVAL;
    SCOPED(identity) struct identity identity = {0};
    identity_assume(&identity, stage->owner);
    stage->folder = root_open(root, folder, O_PATH | O_DIRECTORY);
    if (stage->folder < 0)
        return errno;
    name_anew(stage, folder);
    stage->fd = openat(stage->folder, text_basename(stage->path), OPEN_OURS | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    return stage->fd < 0 ? errno : 0;
}

static bool has_room(const struct dump_stage *stage, const struct dump_stage_wish *wish)
{
    AUTO(error) struct error *err = dump_cost_check(wish->cost, wish->type, &stage->disk, NULL);
    return !err;
}

static struct error *stage_in_usual_folder(struct dump_stage *stage, int root, const struct dump_stage_wish *wish)
{
    AUTO_FREE char *tmpdir = process_getenv(wish->process, "TMPDIR");
    AUTO_FREE char *working = process_link(wish->process, "cwd");
    const char *folders[] = {tmpdir, "/tmp", "/var/tmp", working};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        struct dump_stage other = DUMP_STAGE_NONE;
        other.owner = wish->process->owner;
        bool is_open = stage_in_folder(&other, root, folders[i]) == 0, fits = is_open && has_room(&other, wish);
        if (fits || (is_open && !stage->path)) {
            dump_stage_deinit(stage);
            *stage = other;
        } else {
            dump_stage_deinit(&other);
        }
        if (fits)
            break;
    }
    if (stage->path)
        return NULL;
    return error_hint(error_create(ERROR_UNREACHABLE, "the process has no folder that it can write a dump to"),
                      "name one, as the process sees it, with --temp-dir");
}

static struct error *stage_unseen(struct dump_stage *stage, const char *folder)
{
    const char *tmpdir = getenv("TMPDIR");
    if (!folder)
        folder = is_usable(tmpdir) ? tmpdir : "/tmp";
    stage->folder = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (stage->folder < 0)
        return error_errno(ERROR_INPUT, errno, "cannot open %s", folder);
    name_anew(stage, folder);
    return NULL;
}

struct error *dump_stage_init(struct dump_stage *stage, const struct dump_stage_wish *wish)
{
    *stage = DUMP_STAGE_NONE;
    stage->owner = wish->process->owner;
    if (wish->folder && !is_usable(wish->folder))
        return error_create(ERROR_INPUT, "--temp-dir needs an absolute path without %%, and not %s", wish->folder);
    AUTO_CLOSE int root = process_open(wish->process, "root", O_PATH | O_DIRECTORY);
    if (root < 0)
        return stage_unseen(stage, wish->folder);
    if (!wish->folder)
        return stage_in_output(stage, root, wish->output) ? NULL : stage_in_usual_folder(stage, root, wish);
    int errnum = stage_in_folder(stage, root, wish->folder);
    return errnum ? error_errno(ERROR_INPUT, errnum, "the process cannot write to %s", wish->folder) : NULL;
}

// The owner of a file that we did not make is known only from the file.
static struct owner owner_of(const struct dump_stage *stage, const char *name)
{
    struct stat status;
    bool is_seen = fstatat(stage->folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
    return is_seen ? (struct owner){status.st_uid, status.st_gid} : stage->owner;
}

// Not a link of either kind, which could make us hand out some other file.
static int open_written(const struct dump_stage *stage, const char *name)
{
    SCOPED(identity) struct identity identity = {0};
    AUTO_CLOSE int fd = openat(stage->folder, name, OPEN_OURS);
    if (fd < 0 && identity_borrow(&identity, owner_of(stage, name)))
        fd = openat(stage->folder, name, OPEN_OURS);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1))
        return file_steal(&fd);
    errno = EINVAL;
    return -1;
}

static void remove_written(const struct dump_stage *stage, const char *name)
{
    SCOPED(identity) struct identity identity = {0};
    if (unlinkat(stage->folder, name, 0) != 0 && identity_borrow(&identity, owner_of(stage, name)))
        unlinkat(stage->folder, name, 0);
}

static char *crash_report_name(const struct dump_stage *stage)
{
    return xasprintf("%s" DUMP_CRASH_REPORT_SUFFIX, text_basename(stage->path));
}

void dump_stage_deinit(struct dump_stage *stage)
{
    if (stage->path) {
        AUTO_FREE char *report = crash_report_name(stage);
        remove_written(stage, report);
        if (!stage->is_output && !stage->is_unlinked)
            remove_written(stage, text_basename(stage->path));
    }
    file_close(&stage->fd);
    file_close(&stage->folder);
    free(STEAL(stage->path));
    free(STEAL(stage->folder_path));
}

uint64_t dump_stage_claim(struct dump_stage *stage)
{
    if (stage->fd < 0)
        stage->fd = open_written(stage, text_basename(stage->path));
    struct stat status;
    if (stage->fd < 0 || fstat(stage->fd, &status) != 0 || !status.st_size)
        return 0;
    if (!stage->is_output && !stage->is_unlinked)
        remove_written(stage, text_basename(stage->path));
    stage->is_unlinked = !stage->is_output;
    return (uint64_t)status.st_size;
}

int dump_stage_open_crash_report(const struct dump_stage *stage)
{
    AUTO_FREE char *name = crash_report_name(stage);
    return open_written(stage, name);
}
