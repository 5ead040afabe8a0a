// Requests, outgoing calls, database commands and activities, put together from their events and followed across await.
//
// With TplEventSource's activity ids, whatever begins within an operation carries an id below that operation's, on any
// thread. With its SetActivityId events too, the runtime says whenever a thread takes up or leaves an operation, and so
// a sample belongs to the operation that its thread was last given.
//
// Only the operations that are running, or that ended in the last few seconds, are in memory.
#pragma once
#include "decode/trace.h"
#include "model/operation.h"
#include "model/profile.h"

// Gets each operation once it is complete: after those within it, and otherwise in no order. Its ancestors can be read,
// but may still be running. A command that EF Core gave to a driver comes once.
struct operation_sink {
    void *context;
    void (*add)(void *context, const struct operation *operation); // or NULL
};

struct operation_totals {
    uint64_t begun[OPERATION_KIND_COUNT];
    uint64_t without_ids; // Start events that are left out, because nothing ties them to their Stop
    bool is_followed;     // the trace tells which threads work for an operation, and that was asked for

    int64_t duration_ns;            // of the selected time in which events were recorded; once finished
    int64_t cpu_ns;                 // of all threads, in the time that the trace selects
    int64_t unsampled_cpu_ns;       // the part of it that is known only from the threads' accounts
    uint64_t cpu_samples;           // behind the rest of it
    int64_t outside_ns[PART_COUNT]; // CPU and lock time that belongs to no operation
};

struct operations;

// The result belongs to the trace.
struct operations *operations_listen(struct trace *trace, struct operation_sink sink);

// Call this after the trace has finished, since samples come until then. It delivers what is left.
void operations_finish(struct operations *operations);

const struct operation_totals *operations_totals(const struct operations *operations);

// Of the limits that were met.
void operations_warn(const struct operations *operations, struct report *report);

// Whether the trace has what it takes to know this part. If not, it is zero in every operation.
bool operations_measure(const struct operations *operations, enum time_part part);

// For operations_divide and operations_at: follows the threads, and remembers their last two seconds. Call it before
// the first event.
void operations_follow_threads(struct operations *operations);

// Has the trace's CPU samples charged to their operations. Call it before the first event.
void operations_charge_cpu(struct operations *operations);

// Gets the innermost operation of a part of a sample, or NULL. `is_held`: its thread was waiting for a lock, or was
// running a collection.
typedef void sample_visitor(void *context, const struct sample *part, const struct operation *operation, bool is_held);

// Divides a sample among the operations that its thread worked for. It must have ended in the last two seconds.
void operations_divide(struct operations *operations, const struct sample *sample, sample_visitor *visit,
                       void *context);

// The innermost operation that a thread worked for at a moment of the last two seconds, or NULL.
const struct operation *operations_at(const struct operations *operations, uint64_t thread, int64_t time_ns);

// Keeps an operation and its ancestors in memory, and from the sink, until it is released. Both take NULL.
void operations_hold(const struct operation *operation);
void operations_release(struct operations *operations, const struct operation *operation);

// Its name, or for one that is still running, the best that is known.
const char *operations_name(struct operations *operations, const struct operation *operation);
