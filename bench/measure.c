// usage: measure RESULT_FILE COMMAND [ARG...]
//
// Runs COMMAND, and writes its wall seconds, CPU seconds and peak resident KiB. A process inherits its parent's peak
// across exec, so a command that Python started itself would seem at least as large as Python.
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static int fail(const char *what)
{
    perror(what);
    return 127;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: measure RESULT_FILE COMMAND [ARG...]\n", stderr);
        return 127;
    }

    double start_s = now_s();
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        _exit(fail(argv[2]));
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return fail(argv[2]);
    double wall_s = now_s() - start_s;

    FILE *result = fopen(argv[1], "w");
    if (!result)
        return fail(argv[1]);
    fprintf(result, "%f %f %ld\n", wall_s, seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss);
    if (fclose(result) != 0)
        return fail(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
