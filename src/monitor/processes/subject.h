// A process that the monitor can reach. It is counted by references, since work on it may outlast it.
#pragma once
#include "base/units.h"
#include "target/target.h"

// For each answer of a runtime.
#define SUBJECT_TIMEOUT_NS (30 * NS_PER_SECOND)

// Whatever a process says of itself is untrusted.
struct subject_identity {
    pid_t pid; // as we see it, or else as it sees itself
    char uid[37];
    char *name; // the executable's, as Microsoft's monitor gives it: "dotnet"
    char *app;  // "Orders.Api"
    char *command, *system, *architecture, *assembly;
};

struct subject {
    struct loop *loop;
    struct runtime runtime;
    struct subject_identity id; // once it `is_known`
    bool is_known, has_left;
    bool is_held; // it may be waiting at its start, for subject_resume

    unsigned captures_ended;          // each may have changed what an EventSource sends to every session
    struct attendant *attendant;      // what stands watch over it; or NULL
    struct exception_log *exceptions; // the attendant's; or NULL

    // For a runtime that has connected to us.
    struct port *port;
    const char *port_folder;
    struct relay *relay;

    unsigned references;
};

// Takes over `process`, and `channel` unless that is the port's. The caller has the one reference.
struct subject *subject_create(struct loop *loop, struct channel *channel, struct process *process);
struct subject *subject_retain(struct subject *subject);
void subject_release(struct subject *subject);

// Takes in the outcome of ipc_process_info, and takes over `err`.
struct error *subject_learn(struct subject *subject, struct error *err, const struct reply *reply);

void subject_resume(struct subject *subject);

// How a worker reaches it.
struct subject_address {
    const char *option;
    char value[32];
    int passed_fd; // as in worker_options
};
struct error *subject_address(struct subject *subject, struct subject_address *out);
