// The whole task of recording a trace, or a series of them: finds or launches the target, waits for the moment,
// captures it into a file or a stream, and sees a launched command out. It runs on its caller's loop and never blocks
// it.
#pragma once
#include "capture/capture.h"
#include "capture/ring/ring.h"
#include "capture/triggers/rounds.h"

// Text and conditions are borrowed for the job's life.
struct record_options {
    struct target_spec target;
    struct plan_request request;
    const char *stopping_provider, *stopping_event, *stopping_fields; // as event_match_init takes them
    const char *path;                                                 // a file, or a stream such as `-`
    int64_t duration_ns;                                              // of each trace; or 0
    int64_t buffer_mb;
    bool force, blocking, resume; // as in capture_options

    struct rounds_options rounds;       // without a list of conditions, one trace at once
    const struct conditions *stop_when; // or NULL
    int64_t after_ns;                   // for which it goes on after a condition has fired
    struct ring_limits ring;
};

// Each comes from the loop, and none may destroy the job. Only `started` and `done` are required.
struct record_listener {
    void *context;
    void (*started)(void *context, struct runtime *runtime); // each trace
    void (*done)(void *context, struct error *err);          // takes over `err`
    struct messenger messenger;

    // As in rounds_listener, for either kind of condition.
    void (*waiting)(void *context, const struct conditions *conditions, const struct process *process,
                    int64_t delay_ns);
    void (*fired)(void *context, const struct condition *condition, const char *evidence);
    // In a series: a trace is complete, and wants record_pack before the next begins. An error ends the series.
    struct error *(*completed)(void *context);
    // As in capture_listener.
    bool (*cares)(void *context, const struct event_type *type);
    void (*observe)(void *context, const struct event *event);
};

struct record;
struct error *record_create(struct loop *loop, const struct record_options *options,
                            const struct record_listener *listener, struct record **out);
void record_destroy(struct record *record);
DEFINE_AUTO(record)

// As capture_stop and capture_abort, at any stage. A launched command is asked to end, or killed.
void record_stop(struct record *record, const char *reason);
void record_abort(struct record *record);

// A condition of the caller's own has fired: the trace says so, and a ring keeps all that follows. False if no trace
// is being made.
bool record_mark_trigger(struct record *record, const char *condition, const char *evidence);

const struct plan *record_plan(const struct record *record);

// Of the trace that is being made, or was last. All zero when there is none, and after `completed`.
struct capture_status record_status(const struct record *record);

// How much of that time the file holds, which for a ring is less than has passed.
int64_t record_kept_ns(const struct record *record);

// Whether the job ended because the process did.
bool record_lost_process(const struct record *record);

// Whether a launched command ended by itself, and how.
bool record_exit_code(const struct record *record, int *out);

// Where the trace is now, which until record_pack may be a plain file under another name.
const char *record_path(const struct record *record);

// Once a trace has ended: compresses it, dates it or sends it on, as its name asks. Blocks. After an error it stays.
struct error *record_pack(struct record *record);

// For a ring: writes what it holds to a new file, named as `like` with the time. Blocks. The caller frees the name.
struct error *record_save_copy(struct record *record, const char *like, char **out_path);
