// Finds the runtime in a process's memory, and tells which build it is.
#pragma once
#include "inspect/space.h"

#define RUNTIME_FILE "libcoreclr.so"
#define FRAMEWORK_FOLDER "/shared/Microsoft.NETCore.App/"

struct runtime_identity {
    uint64_t base;
    char *folder;  // of libcoreclr.so, or of the single-file app that has the runtime inside
    char *version; // or ""
    struct build_id build_id;
    struct build_id dac_build_id; // known only of a single-file app
    bool is_musl;
};

// Fails if the process has no runtime. Call runtime_identity_deinit either way.
struct error *runtime_identity_init(struct runtime_identity *identity, struct space *space);
void runtime_identity_deinit(struct runtime_identity *identity);

// Each of the runtime's libraries has a line "@(#)Version 8.0.1525.16413 @Commit: 50c4...".
struct stamp {
    char text[128];
};

// Empty if the bytes have none.
struct stamp stamp_in(const void *bytes, size_t size);

// "8.0.15", or "". The caller frees it.
char *stamp_version(struct stamp stamp);

// What comes before the last slash, or ".". The caller frees it.
char *folder_of(const char *path);
