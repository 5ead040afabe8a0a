// Takes on another user's identity for file access alone, and only for the length of a scope.
//
// Root in a `kubectl debug` container lacks CAP_SYS_PTRACE, so the kernel keeps it out of /proc/PID/root, but lets the
// process's own user in. Files that we create outside such a scope stay ours.
//
//     SCOPED(identity) struct identity identity = {0};
//     int fd = open(...);
//     if (fd < 0 && identity_borrow(&identity, owner))
//         fd = open(...);
#pragma once
#include <stdbool.h>
#include <sys/types.h>

struct owner {
    uid_t uid;
    gid_t gid;
};

struct identity {
    bool borrowed;
    int death_signal; // a worker's, which the kernel forgets at each change of identity
};

// Borrows if errno tells of a refusal, and we may. Returns whether another try is worthwhile. Both keep errno.
bool identity_borrow(struct identity *identity, struct owner owner);

// Borrows whatever errno says, as to create a file that has to be the owner's.
bool identity_assume(struct identity *identity, struct owner owner);
void identity_deinit(struct identity *identity);
