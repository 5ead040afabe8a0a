// The worker's side of the captures that no command of ours offers in the form that the API has.
//
// The order comes on standard input: its settings as JSON, a zero byte, and anything else that it needs. The artifact
// goes to standard output. SIGTERM ends a timed capture in good order.
#pragma once
#include "base/output.h"
#include "monitor/order.h"
#include "target/target.h"

// A line on standard error: the capture's sessions are open.
#define WORK_STARTED "started"
// Likewise: a trace with PreTriggerDuration is being recorded, and starts on SIGUSR1.
#define WORK_STANDS_BY "standing by"

// `kind` is the name of an order's type.
struct error *work_run(const char *kind, const struct target_spec *spec, struct messenger messenger);

// The rest is for the files of this folder.
struct work {
    enum order_kind kind;
    struct loop *loop;
    struct target_spec spec;
    struct messenger messenger;
    const struct setting *settings;
    struct cursor extra;
    struct output *output;
    struct runtime *runtime; // but for a trace, which finds its own
    struct error *failure;

    void (*stop)(void *context); // or NULL, and then SIGTERM is a failure
    void *stop_context;
    struct watch *deadline;
    bool is_due;
};

// Tells the monitor, and starts the order's duration.
void work_started(struct work *work);

// Runs the loop until work_end, and returns what that was given.
struct error *work_wait(struct work *work);
void work_end(struct work *work, struct error *err);

// Sends what has been written. Nobody reading it ends the work.
void work_flush(struct work *work);

// Opens and closes a record of NewlineDelimitedJson or JsonSequence.
struct json work_open_record(struct work *work, enum record_format format);
void work_close_record(struct json *json);

struct error *work_trace(struct work *work);
struct error *work_report(struct work *work);
struct error *work_logs(struct work *work);
struct error *work_live_metrics(struct work *work);
struct error *work_stacks(struct work *work);
struct error *work_exceptions(struct work *work);
