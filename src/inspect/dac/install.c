#include "inspect/dac/install.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "target/root.h"

#define LIBRARY_LIMIT ((size_t)256 * MIB)

static struct build_id build_id_of(int root, const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_CLOSE int fd = root_open_file(root, path);
    return elf_build_id(&(struct elf_file){&fd, root_read_at}, false);
}

static bool load(int root, const char *folder, const char *name, size_t limit, struct buffer *out)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    AUTO_CLOSE int fd = root_open_file(root, path);
    struct stat status;
    out->size = 0;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    size_t size = MIN_OF((size_t)status.st_size, limit);
    ssize_t got = pread(fd, buffer_reserve(out, size), size, 0);
    out->size = got > 0 ? (size_t)got : 0;
    return got > 0;
}

enum fit { FIT_ABSENT, FIT_WRONG, FIT_UNKNOWN, FIT_RIGHT };

// The process's build id leads to its libcoreclr.so, and that file's stamp to the library.
static enum fit examine(const struct runtime_identity *identity, int root, const char *folder, const char *name,
                        struct buffer *library)
{
    SCOPED(buffer) struct buffer runtime = {0};
    if (!load(root, folder, name, SPACE_PAGE, library))
        return FIT_ABSENT;
    if (*identity->dac_build_id.hex) {
        bool fits = text_equal(build_id_of(root, folder, name).hex, identity->dac_build_id.hex);
        return fits && load(root, folder, name, LIBRARY_LIMIT, library) ? FIT_RIGHT : FIT_WRONG;
    }
    bool can_compare = *identity->build_id.hex && load(root, folder, RUNTIME_FILE, SPACE_PAGE, &runtime);
    if (can_compare && !text_equal(build_id_of(root, folder, RUNTIME_FILE).hex, identity->build_id.hex))
        return FIT_WRONG;
    load(root, folder, name, LIBRARY_LIMIT, library);
    struct stamp stamp = stamp_in(library->data, library->size);
    if (can_compare && load(root, folder, RUNTIME_FILE, LIBRARY_LIMIT, &runtime))
        return text_equal(stamp.text, stamp_in(runtime.data, runtime.size).text) ? FIT_RIGHT : FIT_WRONG;
    AUTO_FREE char *version = stamp_version(stamp);
    size_t size = strlen(version);
    bool differs = size && *identity->version &&
                   (strncmp(identity->version, version, size) != 0 || isdigit((unsigned char)identity->version[size]));
    return differs ? FIT_WRONG : FIT_UNKNOWN;
}

// Whether only root and we can change what `path` leads to.
static bool is_safe(const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    for (char *end = real ? real + strlen(real) : NULL; end; end = strrchr(real, '/')) {
        *end = '\0';
        struct stat status;
        if (stat(*real ? real : "/", &status) < 0 || (status.st_uid != 0 && status.st_uid != geteuid()))
            return false;
        bool is_shared =
            status.st_mode & S_IWOTH || (status.st_mode & S_IWGRP && status.st_gid != 0 && status.st_gid != getegid());
        if (is_shared && !(S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX))
            return false;
    }
    return real;
}

static void add_root_on_path(struct interner *roots)
{
    AUTO_FREE char *search = xstrdup(getenv("PATH") ? getenv("PATH") : "");
    for (char *rest = search, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *host = xasprintf("%s/dotnet", folder), *real = *folder == '/' ? realpath(host, NULL) : NULL;
        AUTO_FREE char *root = real ? folder_of(real) : NULL;
        interner_add_text(roots, root ? root : "");
    }
}

static void list_installs(struct interner *out)
{
    static const char *const usual[] = {"/usr/share/dotnet",       "/usr/lib/dotnet", "/usr/lib64/dotnet",
                                        "/usr/local/share/dotnet", "/opt/dotnet",     "/snap/dotnet-sdk/current"};
    SCOPED(interner) struct interner roots = {0};
    SCOPED(buffer) struct buffer text = {0};
    interner_add_text(&roots, getenv("DOTNET_ROOT") ? getenv("DOTNET_ROOT") : "");
    add_root_on_path(&roots);
    if (!file_read_whole("/etc/dotnet/install_location", 4096, &text) && *buffer_text(&text))
        interner_add(&roots, text.data, strcspn(text.data, "\r\n"));
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        interner_add_text(&roots, usual[i]);
    AUTO_FREE char *home = getenv("HOME") ? xasprintf("%s/.dotnet", getenv("HOME")) : NULL;
    interner_add_text(&roots, home ? home : "");
    for (uint32_t id = 1; id < interner_limit(&roots); id++) {
        AUTO_FREE char *folder = xasprintf("%s" FRAMEWORK_FOLDER, interner_text(&roots, id));
        SCOPED(interner) struct interner versions = {0};
        error_destroy(file_list_folder(folder, &versions));
        for (uint32_t version = 1; version < interner_limit(&versions); version++) {
            AUTO_FREE char *path = xasprintf("%s%s", folder, interner_text(&versions, version));
            interner_add_text(out, path);
        }
    }
}

static char *describe(const struct runtime_identity *identity)
{
    return xasprintf(".NET %s for linux%s-x64 (%s), build id %s",
                     *identity->version ? identity->version : "of an unknown version", identity->is_musl ? "-musl" : "",
                     identity->is_musl ? "musl" : "glibc",
                     *identity->build_id.hex ? identity->build_id.hex : "unknown");
}

static struct error *explain_how_to_get(struct error *err, const struct runtime_identity *identity)
{
    if (*identity->dac_build_id.hex)
        return error_hint(err, "a single-file app does not ship it: take it from that runtime's install or its NuGet "
                               "package Microsoft.NETCore.App.Runtime, and name it with --dac");
    return error_hint(err,
                      "unpack the app's image and name that folder with --sysroot: `mkdir root && docker export "
                      "$(docker create IMAGE) | tar -xC root`. `clrlens dump collect --bundle` saves the same files");
}

static struct error *mismatch(const struct runtime_identity *identity, const char *folder)
{
    AUTO_FREE char *wanted = describe(identity);
    return explain_how_to_get(
        error_create(ERROR_INPUT, "the " DAC_FILE " in %s is of another build than the process's %s", folder, wanted),
        identity);
}

static struct error *find_named(const struct runtime_identity *identity, const char *named, struct install *out)
{
    bool is_folder = file_is_folder(named);
    out->folder = is_folder ? xstrdup(named) : folder_of(named);
    const char *name = is_folder ? DAC_FILE : text_basename(named);
    enum fit fit = examine(identity, -1, out->folder, name, &out->library);
    AUTO_FREE char *path = xasprintf("%s/%s", out->folder, name);
    out->is_unverified = fit == FIT_UNKNOWN;
    out->is_our_own = out->root < 0 && is_safe(path);
    if (fit == FIT_ABSENT)
        return error_hint(error_create(ERROR_INPUT, "cannot read %s", path), "--dac names " DAC_FILE " or its folder");
    return fit == FIT_WRONG ? mismatch(identity, out->folder) : NULL;
}

// `*unsafe` becomes the folder of one that fits, and that another user could have changed.
static bool find_installed(const struct runtime_identity *identity, struct install *out, char **unsafe)
{
    SCOPED(interner) struct interner folders = {0};
    list_installs(&folders);
    for (uint32_t id = 1; id < interner_limit(&folders); id++) {
        const char *folder = interner_text(&folders, id);
        AUTO_FREE char *path = xasprintf("%s/" DAC_FILE, folder);
        if (examine(identity, -1, folder, DAC_FILE, &out->library) != FIT_RIGHT)
            continue;
        if (is_safe(path)) {
            *out = (struct install){out->library, xstrdup(folder), .root = -1, .is_our_own = true};
            return true;
        }
        if (!*unsafe)
            *unsafe = xstrdup(folder);
    }
    return false;
}

static struct error *not_found(const struct runtime_identity *identity, const struct install_search *search,
                               const char *unsafe)
{
    SCOPED(buffer) struct buffer text = {0};
    AUTO_FREE char *wanted = describe(identity);
    struct error *err =
        error_create(ERROR_INPUT, "it needs " DAC_FILE " of %s, which is in no trusted install%s%s%s", wanted,
                     search->root < 0 ? "" : ", nor in ", search->root < 0 ? "" : search->root_name,
                     search->root < 0 ? "" : identity->folder);
    if (!unsafe && examine(identity, -1, identity->folder, DAC_FILE, &text) != FIT_RIGHT)
        return explain_how_to_get(err, identity);
    text.size = 0;
    text_put_shell_word(&text, unsafe ? unsafe : identity->folder);
    return error_hint(err, "this machine has one %s. If you trust it, add --dac %s",
                      unsafe ? "that other users can change" : "where the process had it, which is no trusted place",
                      buffer_text(&text));
}

static bool is_our_root(int root)
{
    struct stat theirs, ours;
    return fstat(root, &theirs) == 0 && stat("/", &ours) == 0 && theirs.st_dev == ours.st_dev &&
           theirs.st_ino == ours.st_ino;
}

static struct error *find(const struct runtime_identity *identity, const struct install_search *search,
                          struct install *out)
{
    if (search->named)
        return find_named(identity, search->named, out);
    enum fit fit =
        search->root < 0 ? FIT_ABSENT : examine(identity, search->root, identity->folder, DAC_FILE, &out->library);
    AUTO_FREE char *folder = fit ? xasprintf("%s%s", search->root_name, identity->folder) : NULL, *unsafe = NULL;
    if (fit >= FIT_UNKNOWN) {
        AUTO_FREE char *path = xasprintf("%s/" DAC_FILE, identity->folder);
        out->folder = STEAL(folder);
        out->is_unverified = fit == FIT_UNKNOWN;
        out->is_our_own = is_our_root(search->root) && is_safe(path);
        return NULL;
    }
    if (find_installed(identity, out, &unsafe))
        return NULL;
    return fit == FIT_WRONG ? mismatch(identity, folder) : not_found(identity, search, unsafe);
}

struct error *install_find(const struct runtime_identity *identity, const struct install_search *search,
                           struct install *out)
{
    *out = (struct install){.root = search->root};
    TRY(find(identity, search, out));
    AUTO_FREE char *stamped = stamp_version(stamp_in(out->library.data, out->library.size));
    out->version = xstrdup(*identity->version ? identity->version : stamped);
    out->major = (int)strtol(*stamped ? stamped : out->version, NULL, 10);
    out->is_musl = memmem(out->library.data, out->library.size, "libc.musl-", 10);
    return NULL;
}

void install_deinit(struct install *install)
{
    buffer_deinit(&install->library);
    free(install->folder);
    free(install->version);
}
