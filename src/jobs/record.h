// The whole task of recording a trace: finds or launches the target, captures it into a file or a stream, and sees a
// launched command out. It runs on its caller's loop and never blocks it.
#pragma once
#include "capture/capture.h"

// Text is borrowed for the job's life.
struct record_options {
    struct target_spec target;
    struct plan_request request;
    const char *stopping_provider, *stopping_event, *stopping_fields; // as event_match_init takes them
    const char *path;                                                 // a file, or a stream such as `-`
    int64_t duration_ns;                                              // or 0
    int64_t buffer_mb;
    bool force, blocking, resume; // as in capture_options
};

// Each comes from the loop, and none may destroy the job.
struct record_listener {
    void *context;
    void (*started)(void *context, const struct process *process);
    void (*done)(void *context, struct error *err); // takes over `err`
    struct messenger messenger;
};

struct record;
struct error *record_create(struct loop *loop, const struct record_options *options,
                            const struct record_listener *listener, struct record **out);
void record_destroy(struct record *record);
DEFINE_AUTO(record)

// As capture_stop and capture_abort, at any stage. A launched command is asked to end, or killed.
void record_stop(struct record *record, const char *reason);
void record_abort(struct record *record);

const struct plan *record_plan(const struct record *record);
struct capture_status record_status(const struct record *record);

// Whether a launched command ended by itself, and how.
bool record_exit_code(const struct record *record, int *out);

// Where the trace is now. For a name that ends in .gz or .zip, that is a plain file until record_pack.
const char *record_path(const struct record *record);

// After `done`: compresses the trace if its name asks for that. Blocks. After an error the plain file stays.
struct error *record_pack(struct record *record);
