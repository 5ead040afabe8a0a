// One call of the API, from its route to its answer. routes.c has the table.
//
// An operation writes JSON to `call->json` and returns the status. What it did to the index is committed before a 2xx
// goes out, and undone for any other status. If the index has failed, the answer is 503 whatever was returned.
#pragma once
#include "base/json_tree.h"
#include "fleet/hub/state.h"

// A route's flags: who may use it, and what it does to the index.
enum {
    FOR_READER = 1 << 0,
    FOR_ADMIN = 1 << 1,
    FOR_AGENT = 1 << 2,
    FOR_ENROLMENT = 1 << 3,
    FOR_ANYONE = 1 << 4,
    FOR_PEOPLE = FOR_READER | FOR_ADMIN,
    TAKES_JSON = 1 << 5,
    WRITES = 1 << 6,
    WRITES_CASUALLY = 1 << 7,
};

enum { LONGEST_NAME = 100 };

struct caller {
    int64_t token; // 0 on the hub's own machine
    unsigned role; // one of the FOR_ flags, or 0 for a stranger
    char name[4 * LONGEST_NAME + 1];
};

struct call {
    struct hub *hub;
    struct db *db;
    struct http_request *request;
    struct caller caller;
    struct json_tree *tree;
    const struct json_node *body; // an object, with TAKES_JSON
    struct json json;
    struct buffer answer;
    const char *type; // of the answer
    char *refusal;
};

// In place of a status: the operation has kept the call, and ends it with one of the next two.
enum { ANSWER_LATER = 0 };
void call_finish(struct call *call, int status);
void call_finish_with_file(struct call *call, const char *type, int fd);

// These return `status`. The second takes over `err`, and gives its causes and its hint.
int call_refuse(struct call *call, int status, const char *format, ...) PRINTF(3, 4);
int call_fail(struct call *call, int status, struct error *err);

// Returns from an operation with 400 if `step` gives an error.
#define REQUIRE(call, step)                      \
    do {                                         \
        struct error *wrong_ = (step);           \
        if (wrong_)                              \
            return call_fail(call, 400, wrong_); \
    } while (0)

// Adds to the audit log, as part of the call's transaction.
void call_audit(struct call *call, const char *action, const char *subject_format, ...) PRINTF(3, 4);

// A part of the path, and a parameter of the query. An empty one is NULL, like one that is absent.
const char *call_capture(const struct call *call, const char *name);
const char *call_parameter(const struct call *call, const char *name);

struct http_server *api_create_server(struct hub *hub);

// A route's `data`. Its `handle` is api_dispatch.
struct operation {
    int (*run)(struct call *call);
};
void api_dispatch(void *context, struct http_request *request);
extern const struct http_route api_routes[];
