#include "target/linger.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"

#define LONGEST_DRAIN_NS (5 * NS_PER_SECOND)

enum {
    SETTLE_MS = 200,            // for the rest of the session's first bytes
    USUAL_DESCRIPTORS = 1 << 12 // where the kernel is too old to close them all at once
};

// It must hold no pipe and no other session open, and outlast the Ctrl+C that ends us. The connection becomes
// descriptor 0.
static void cut_loose(int connection)
{
    setsid();
    dup2(connection, 0);
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0)
        for (int fd = 1; fd < USUAL_DESCRIPTORS; fd++)
            close(fd);
    signal(SIGTERM, SIG_DFL);
}

// By way of a child that ends at once, so that nobody has to wait for the other.
static void linger(int connection, void (*wait)(void))
{
    pid_t child = fork();
    if (child > 0) {
        waitpid(child, NULL, 0);
    } else if (child == 0) {
        if (fork() == 0) {
            cut_loose(connection);
            wait();
        }
        _exit(0);
    }
}

static void await_answer(void)
{
    poll(&(struct pollfd){0, POLLIN}, 1, -1);
    poll(NULL, 0, SETTLE_MS);
}

static void await_end(void)
{
    int64_t deadline_ns = clock_monotonic_ns() + LONGEST_DRAIN_NS;
    for (int64_t left_ns; (left_ns = deadline_ns - clock_monotonic_ns()) > 0 && linger_discard(0);)
        poll(&(struct pollfd){0, POLLIN}, 1, (int)(left_ns / NS_PER_MS) + 1);
}

void linger_until_answered(int connection)
{
    linger(connection, await_answer);
}

void linger_until_ended(int stream)
{
    linger(stream, await_end);
}

bool linger_discard(int stream)
{
    char bytes[64 * KIB];
    ssize_t size = read(stream, bytes, sizeof bytes);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}
