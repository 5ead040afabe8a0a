// The requests that ASP.NET Core serves, as they begin and end.
#pragma once
#include "monitor/processes/subject.h"
#include "target/ipc.h"

// A process has one set of these arguments for all its sessions, so a trace of the profile Http uses the same.
extern const struct provider request_watch_provider;

struct web_request {
    uint64_t id; // not 0
    bool has_ended;
    const char *path;
    unsigned status;     // once it has ended
    int64_t duration_ns; // likewise
};

struct request_listener {
    void *context;
    void (*request)(void *context, const struct web_request *request);
    void (*gap)(void *context); // the ends of those that have begun may never be heard
};

struct request_watch;
struct request_watch *request_watch_create(struct subject *subject, const struct request_listener *listener);
void request_watch_destroy(struct request_watch *watch);
