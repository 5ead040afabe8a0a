#include "target/linger.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SETTLE_MS = 200,            // for the rest of the session's first bytes
    USUAL_DESCRIPTORS = 1 << 12 // where the kernel is too old to close them all at once
};

// It must hold no pipe and no other session open, and outlast the Ctrl+C that ends us.
_Noreturn static void linger(int connection)
{
    setsid();
    dup2(connection, 0);
    if (syscall(SYS_close_range, 1, ~0U, 0) != 0)
        for (int fd = 1; fd < USUAL_DESCRIPTORS; fd++)
            close(fd);
    signal(SIGTERM, SIG_DFL);
    poll(&(struct pollfd){0, POLLIN}, 1, -1);
    poll(NULL, 0, SETTLE_MS);
    _exit(0);
}

// By way of a child that ends at once, so that nobody has to wait for the other.
void linger_until_answered(int connection)
{
    pid_t child = fork();
    if (child > 0) {
        waitpid(child, NULL, 0);
    } else if (child == 0) {
        if (fork() == 0)
            linger(connection);
        _exit(0);
    }
}
