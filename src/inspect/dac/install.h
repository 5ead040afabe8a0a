// Finds the data access library that belongs to a process's runtime, where it may be trusted.
//
// A dump is untrusted, and loading a library runs it. So the library comes from what the user names, from a live
// process's own files, or from one of this machine's installs that no other user can change; never from a path because
// a dump has it. A build id or a version only tells that a file fits.
#pragma once
#include "base/buffer.h"
#include "inspect/dac/identity.h"

#define DAC_FILE "libmscordaccore.so"

struct install_search {
    const char *named;     // the library or its folder, or NULL
    int root;              // the process's files, if they may be run; else negative
    const char *root_name; // that folder's path
};

struct install {
    struct buffer library; // its contents, so that what was checked is what runs
    char *folder;          // where it was found
    char *version;         // of the runtime: 8.0.15
    int major;
    int root; // where its loader and libraries are looked for first, or negative. Borrowed
    bool is_musl;
    bool is_our_own;    // from a place on this machine that no other user can change
    bool is_unverified; // the user named it, and nothing tells whether it fits
};

// Call install_deinit either way.
struct error *install_find(const struct runtime_identity *identity, const struct install_search *search,
                           struct install *out);
void install_deinit(struct install *install);
