// The helper, the library and the loader all run from copies in memory. So they need no file that another user may
// read or run, and the library's own search path leads to none of its neighbours.
#include "inspect/dac/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "inspect/dac/confine.h"
#include "target/root.h"

#define LOADER_LIMIT ((size_t)(16 * MIB))

__asm__(".section .rodata\n"
        "helper_image: .incbin \"" HELPER_IMAGE "\"\n"
        "helper_image_end:\n"
        ".previous\n");
extern const char helper_image[] __attribute__((visibility("hidden"))),
    helper_image_end[] __attribute__((visibility("hidden")));

#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

// The helper's, from HELPER_SOCKET on.
struct descriptors {
    int all[CONFINED_DESCRIPTORS];
    size_t count;
};

static void descriptors_deinit(struct descriptors *descriptors)
{
    while (descriptors->count)
        file_close(&descriptors->all[--descriptors->count]);
}

// The file has at least `room` bytes. Its size is sealed, so that the helper cannot pull it from under us.
static struct error *add_memory_file(struct descriptors *descriptors, const void *data, size_t size, size_t room)
{
    int fd = memfd_create("clrlens-helper", MFD_CLOEXEC | MFD_ALLOW_SEALING | MFD_EXEC);
    if (fd < 0 && errno == EINVAL)
        fd = memfd_create("clrlens-helper", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    descriptors->all[descriptors->count++] = fd;
    int errnum = fd < 0 ? errno : file_write_all(fd, data, size);
    if (!errnum && (ftruncate(fd, (off_t)MAX_OF(size, room)) < 0 || fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) < 0))
        errnum = errno;
    return errnum ? error_errno(ERROR_UNREACHABLE, errnum, "cannot make a file in memory") : NULL;
}

// A loader goes with the libraries of its own system: the image's if it has one, and otherwise this machine's.
static struct error *add_system(struct descriptors *descriptors, const struct install *install, struct buffer *search)
{
    static const char *const folders[] = {
        "/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/lib64", "/usr/lib64", "/lib", "/usr/lib"};
    const char *path = install->is_musl ? "/lib/ld-musl-x86_64.so.1" : "/lib64/ld-linux-x86-64.so.2";
    SCOPED(buffer) struct buffer loader = {0};
    bool is_images = install->root >= 0 && root_read_file(install->root, path, LOADER_LIMIT, &loader);
    if (!is_images && !root_read_file(-1, path, LOADER_LIMIT, &loader))
        return error_hint(error_create(ERROR_INPUT, "the runtime's library is for %s, and this machine has no %s",
                                       install->is_musl ? "musl" : "glibc", path),
                          "unpack the app's whole image, and name that folder with --sysroot");
    TRY(add_memory_file(descriptors, loader.data, loader.size, 0));
    for (size_t i = install->is_musl ? 4 : 0; is_images && i < COUNT_OF(folders); i++) {
        int folder = root_open(install->root, folders[i], O_PATH | O_DIRECTORY);
        if (folder < 0)
            continue;
        buffer_printf(search, "%s/proc/self/fd/%zu",
                      descriptors->count + HELPER_SOCKET > HELPER_FOLDERS ? ":" : "LD_LIBRARY_PATH=",
                      descriptors->count + HELPER_SOCKET);
        descriptors->all[descriptors->count++] = folder;
    }
    return NULL;
}

static struct error *share_memory(struct helper *helper, struct descriptors *descriptors, uint64_t runtime_base)
{
    TRY(add_memory_file(descriptors, NULL, 0, sizeof *helper->exchange));
    void *memory = mmap(NULL, sizeof *helper->exchange, PROT_READ | PROT_WRITE, MAP_SHARED,
                        descriptors->all[descriptors->count - 1], 0);
    if (memory == MAP_FAILED)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot share memory");
    helper->exchange = memory;
    helper->exchange->runtime_base = runtime_base;
    helper->exchange->filter_size = confine_closed_filter(helper->exchange->filter);
    return NULL;
}

struct error *helper_init(struct helper *helper, const struct install *install, uint64_t runtime_base)
{
    *helper = (struct helper){.socket = -1, .output = -1};
#ifndef __x86_64__
    return error_create(ERROR_UNSUPPORTED, "clrlens reads a runtime's memory on x86-64 only");
#endif
    int sockets[2], pipe[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot make a socket");
    helper->socket = sockets[0];
    SCOPED(descriptors) struct descriptors descriptors = {{sockets[1]}, 1};
    if (pipe2(pipe, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot make a pipe");
    helper->output = pipe[0];
    AUTO_CLOSE int output = pipe[1];

    SCOPED(buffer) struct buffer search = {0};
    TRY(share_memory(helper, &descriptors, runtime_base));
    TRY(add_memory_file(&descriptors, helper_image, (uintptr_t)helper_image_end - (uintptr_t)helper_image, 0));
    TRY(add_memory_file(&descriptors, install->library.data, install->library.size, 0));
    TRY(add_system(&descriptors, install, &search));

    char name[] = "clrlens-helper", program[] = HELPER_PROGRAM_PATH, preload[] = "LD_PRELOAD=libc.so.6 libdl.so.2";
    char *arguments[] = {name, program, NULL},
         *environment[] = {preload, *buffer_text(&search) ? search.data : NULL, NULL};
    return confine_start(&(struct confinement){arguments, environment, descriptors.all, descriptors.count,
                                               HELPER_LOADER, output, install->is_our_own},
                         &helper->pid);
}

char *helper_stop(struct helper *helper)
{
    int status = 0;
    if (helper->pid > 0 && kill(helper->pid, SIGKILL) == 0)
        while (waitpid(helper->pid, &status, 0) < 0 && errno == EINTR)
            continue;
    helper->pid = 0;
    char said[400] = "";
    if (WIFSIGNALED(status))
        return xasprintf("crashed with signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    bool has_words = read(helper->output, said, sizeof said - 1) > 0;
    said[strcspn(said, "\n")] = '\0';
    return has_words ? xasprintf("ended: %s", text_trim(said)) : xasprintf("ended with code %d", WEXITSTATUS(status));
}

void helper_deinit(struct helper *helper)
{
    free(helper_stop(helper));
    file_close(&helper->socket);
    file_close(&helper->output);
    if (helper->exchange)
        munmap(helper->exchange, sizeof *helper->exchange);
}
