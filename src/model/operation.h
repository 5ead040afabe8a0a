// Something that an app began and ended: a request, an outgoing call, a database command, or an activity of its own.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum operation_kind {
    OPERATION_REQUEST,  // to ASP.NET Core
    OPERATION_CALL,     // by HttpClient
    OPERATION_COMMAND,  // to a database
    OPERATION_ACTIVITY, // of an ActivitySource, or between an EventSource's Start and Stop
    OPERATION_KIND_COUNT,
};

// Where an operation's time went, that of the operations within it included. A moment counts for the first part that
// applies. CPU time is sampled and summed over threads, and leaves out what collections and commands used.
enum time_part { PART_GC, PART_LOCK, PART_DATABASE, PART_CALL, PART_CPU, PART_COUNT };

enum { TRACE_ID_LENGTH = 32 };

// The row for what belongs to no operation.
#define OPERATION_NONE "[no request]"

struct operation {
    uint64_t id; // counts up from 1 as they begin
    enum operation_kind kind;
    const struct operation *parent; // within which it began, or NULL. A request has none

    // What it has in common with others: `GET /users/{name}`, or a statement's shape. Equal names of one kind have
    // equal ids, which are small. NULL and 0 until that is known: a request has to be routed first,
    // and a call or a command has to end.
    const char *name;
    uint32_t name_id;

    const char *source;   // a provider or an ActivitySource; for a command "EF Core", "SqlClient" or the driver's
    const char *database; // of a command, or ""
    const char *detail;   // the URL with its query string, the statement with its literals, or NULL
    char trace_id[TRACE_ID_LENGTH + 1]; // W3C's, or ""
    uint32_t status;                    // HTTP's, or 0
    bool failed;                        // by an exception, or with a status of 500 or more
    bool finished;                      // else it was still running at `end_ns`, or its end was lost
    bool lost_track; // the runtime stopped telling which threads work for it, so it has too little CPU and lock time

    uint64_t thread; // on which it began
    uint32_t stack;  // likewise: one of the trace's, or 0
    int64_t start_ns, end_ns;
    int64_t parts_ns[PART_COUNT];
    uint32_t commands; // that began within it
};

static inline int64_t operation_duration_ns(const struct operation *operation)
{
    return operation->end_ns - operation->start_ns;
}

// The outermost operation that it belongs to, which may be itself.
const struct operation *operation_root(const struct operation *operation);

// What is left of its duration: timers, I/O, outgoing calls, and queueing for a thread or a core.
int64_t operation_other_wait_ns(const struct operation *operation);

// Its own trace id or the nearest one above it, or NULL.
const char *operation_trace_id(const struct operation *operation);

// "request", "call", "command" or "activity".
const char *operation_kind_name(enum operation_kind kind);
