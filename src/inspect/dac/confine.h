// Starts a program that is not trusted, nor its loader and libraries.
//
// From its first instruction it is not root, has no capabilities and no environment, and cannot write a file, open a
// socket, start a process or send a signal. It dies with the thread that started it.
#pragma once
#include <linux/filter.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

enum { CONFINED_DESCRIPTORS = 16 };

struct confinement {
    char *const *arguments, *const *environment;
    const int *descriptors; // become 3, 4 and so on
    size_t descriptor_count;
    int program;     // which of those is run, by its new number
    int output;      // becomes 0, 1 and 2
    bool is_our_own; // the code is of this machine's own installs, and so may stay root where root cannot be left
};

// What fails in the new process is written to `output`, and it ends.
struct error *confine_start(const struct confinement *confinement, pid_t *out);

// A further filter, for the program to take on once it has loaded its libraries: it may no longer open any file.
// Returns its length. `out` has room for 256.
unsigned short confine_closed_filter(struct sock_filter *out);
