// The routes of the API as data. The servers and the OpenAPI document both come from this table.
#pragma once
#include "monitor/operation.h"

// One request, once it has been admitted and its process has been found.
struct api_call {
    struct api *api;
    struct site *site;
    const struct api_route *route;
    struct http_request *request;
    struct subject *subject; // with ROUTE_PROCESS
};

// Types are written as in openapi.c.
struct api_parameter {
    const char *name, *type, *description;
    const char *setting; // of the order, that it gives; or NULL
};

// A member of a request's body, and the setting of the order that it gives.
struct api_member {
    const char *name, *setting;
};

enum api_route_flag {
    ROUTE_ROSTER = 1,  // its answer depends on which processes there are now
    ROUTE_PROCESS = 2, // it is about one of them: pid, uid, name
    ROUTE_CAPTURE = 4, // egressProvider, tags; durationSeconds if its order has a duration
    ROUTE_PUBLIC = 8,  // needs no token, and is the metrics port's one route
};

struct api_route {
    const char *method, *path, *summary;
    // Without an error it has finished the request, or has handed it on. An error is a reply of 400.
    struct error *(*serve)(struct api_call *call);
    unsigned flags;
    const char *result; // its type as JSON; or NULL
    enum order_kind order;
    const struct api_parameter *parameters; // ends in {0}; or NULL
    const char *body;                       // its type; or NULL
    const struct api_member *members;       // ends in {0}
};

extern const struct api_route monitor_routes[]; // ends in {0}

// For the handlers.
struct error *api_reply_json(struct api_call *call, int status, const struct buffer *body);

// NULL if it is absent or empty.
const char *api_query(const struct api_call *call, const char *name);

// Whether `pid`, `uid` and `name` agree with these, as far as they are given.
bool api_query_matches(const struct api_call *call, pid_t pid, const char *uid, const char *name, const char *app);

// The process that is meant when a request names none.
struct error *api_default_subject(const struct site *site, struct subject **out);

struct error *serve_processes(struct api_call *call);
struct error *serve_process(struct api_call *call);
struct error *serve_environment(struct api_call *call);
struct error *serve_info(struct api_call *call);
struct error *serve_metrics(struct api_call *call);
struct error *serve_rules(struct api_call *call);
struct error *serve_rule(struct api_call *call);
struct error *serve_capture(struct api_call *call);
struct error *serve_parameters(struct api_call *call);
struct error *serve_operations(struct api_call *call);
struct error *serve_operation(struct api_call *call);
struct error *serve_operation_end(struct api_call *call);
struct error *serve_openapi(struct api_call *call);
