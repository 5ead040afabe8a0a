#include "cli/sudden_end.h"

#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

enum { SHELL_SIGNAL_BASE = 128 };

static void mention_limit(int resource, const char *command)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        fprintf(stderr, "  cause: `%s` allows %s\n", command, format_size((int64_t)limit.rlim_cur).text);
}

// As console_error would, which needs memory.
static void on_exhaustion(void)
{
    file_remove_drafts();
    fputs(isatty(STDERR_FILENO) ? "\n" : "", stderr); // a line of progress may stand there
    fputs("error: " MEMORY_EXHAUSTED_MESSAGE "\n", stderr);
    mention_limit(RLIMIT_DATA, "ulimit -d");
    mention_limit(RLIMIT_AS, "ulimit -v");
    fputs("  hint: run it where it may have more memory, or on a smaller input\n", stderr);
}

static void on_signal(int number)
{
    file_remove_drafts();
    raise(number);
    _exit(SHELL_SIGNAL_BASE + number); // the first process of a container outlives that
}

void sudden_end_prepare(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    at_quick_exit(on_exhaustion);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESETHAND | SA_NODEFER},
                      NULL);
    }
}
