// The whole task of taking one dump: weighs it, has the runtime write it, and brings it to where it was asked for. It
// runs on its caller's loop, and takes a megabyte whatever the dump's size.
#pragma once
#include "target/ipc.h"
#include "target/target.h"

struct core_dump_options {
    enum dump_type type;
    const char *path;     // a file or a stream, as for output_open
    const char *temp_dir; // where the runtime writes first, as it sees it; or NULL
    bool logs, reports_crash;
    bool force; // although disk or memory is short
};

struct core_dump_outcome {
    uint64_t bytes;
    int64_t pause_ns; // from the request to the answer; 0 if none was made
};

// Each comes from the loop.
struct core_dump_listener {
    void *context;
    void (*progress)(void *context, bool is_paused, uint64_t bytes, uint64_t expected_bytes);
    void (*done)(void *context, struct error *err, struct core_dump_outcome outcome); // takes over `err`
    struct messenger messenger;
};

struct core_dump;

// Declines, with an error, a dump that endangers the target or a disk. `runtime` and the options' text outlive the job.
struct error *core_dump_create(struct loop *loop, struct runtime *runtime, const struct core_dump_options *options,
                               const struct core_dump_listener *listener, struct core_dump **out);
void core_dump_destroy(struct core_dump *dump);
DEFINE_AUTO(core_dump)

// A runtime cannot be interrupted. So this ends the job, with an error, only once it can leave no file behind.
void core_dump_stop(struct core_dump *dump);
