// One capture, from the start of its worker until the artifact has reached a client or an egress provider.
//
// The site owns its operations, and remembers the latest that have ended.
#pragma once
#include "monitor/dispatch.h"
#include "net/http_server.h"

enum operation_state {
    OPERATION_STARTING,
    OPERATION_RUNNING,
    OPERATION_STOPPING,
    OPERATION_SUCCEEDED,
    OPERATION_FAILED,
    OPERATION_CANCELLED,
};

// Each comes from the loop, and is optional. After `ended` the operation must not be used.
struct operation_observer {
    void *context;
    void (*started)(void *context);
    void (*delayed)(void *context);                     // it is captured, and waits for a store that is away
    void (*ended)(void *context, const char *location); // NULL unless it succeeded
};

// For others to read.
struct operation_status {
    char id[37];
    int64_t created_unix_ns;
    enum operation_state state;
    enum order_kind kind;
    pid_t pid;
    char uid[37];
    char *name, *app;
    char *egress, *tags, *location, *error; // each may be NULL
};

struct operation;

// Starts the worker. The operation is not listed until it is sent somewhere, which has to follow at once, unless it is
// a trace with PreTriggerDuration: that stands by until then.
struct error *operation_create(struct site *site, const struct order *order, struct operation **out);

// Takes over `request`. `tags` may be NULL.
void operation_send_to_client(struct operation *operation, struct http_request *request, const char *tags);

// `name` replaces the usual one, or is NULL. After an error the operation is cancelled.
struct error *operation_send_to_egress(struct operation *operation, const char *provider, const char *name,
                                       const char *tags);

void operation_observe(struct operation *operation, struct operation_observer observer);

// Ends it early with what it has, if its type allows that.
struct error *operation_stop(struct operation *operation);
void operation_cancel(struct operation *operation);

const struct operation_status *operation_status(const struct operation *operation);

// Steps through those that are listed, newest first. `previous` is NULL at first.
struct operation *operations_next(const struct site *site, const struct operation *previous);

// Of those that clients have asked for, how many have a worker.
unsigned operations_count_busy(const struct site *site, enum order_kind kind);

// Stops what can be stopped and cancels the other captures. Returns whether any is still at work.
bool operations_wind_down(struct site *site);
void operations_destroy(struct site *site);
