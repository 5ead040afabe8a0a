// Records each .NET process under a command into a file of its own, and sees the command out. Files are named so that
// two runs' folders pair up. It runs on its caller's loop.
#pragma once
#include "base/pattern.h"
#include "jobs/record.h"

// Each comes from the loop, and none may destroy the job.
struct children_listener {
    void *context;
    // A child's recording is over. Takes over `err`. `record` may be NULL with an error, and lives for this call.
    void (*recorded)(void *context, const char *name, const struct record *record, struct error *err);
    void (*done)(void *context, struct error *err); // takes over `err`, which tells that the command could not be run
    struct messenger messenger;
};

struct children;

// `options->path` is the folder. With a `pattern`, which is borrowed, only children whose names match are recorded.
struct error *children_create(struct loop *loop, const struct record_options *options, const struct pattern *pattern,
                              const struct children_listener *listener, struct children **out);
void children_destroy(struct children *children);
DEFINE_AUTO(children)

// As record_stop, record_abort and record_exit_code.
void children_stop(struct children *children, const char *reason);
void children_abort(struct children *children);
bool children_exit_code(const struct children *children, int *out);
