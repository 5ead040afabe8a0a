// HTTP/1.1 calls on the one loop, with verified TLS, deadlines and retries. Each call has its own connection.
//
// https_proxy, http_proxy, all_proxy and no_proxy hold, in either case, as for curl; loopback is always reached
// directly. Redirects are not followed, so no credential goes where it was not sent. Errors name the server, and never
// a query, a header or a password.
#pragma once
#include "base/loop.h"
#include "net/fields.h"
#include "net/tls.h"

struct http_response {
    int status;
    struct fields headers;
    struct buffer body; // unless `receive` took it
};

void http_response_deinit(struct http_response *response);

// Only `trust`, `server` and `file.fd` are borrowed beyond http_call_start. A zero takes the default in brackets.
struct http_call_options {
    const char *method; // [GET] not HEAD
    const char *url;
    const struct fields *headers;  // or NULL
    const char *bearer;            // a token for the Authorization header, or NULL
    const struct tls_trust *trust; // [the system's authorities]
    struct http_server *server;    // one in this process, which is called whatever host `url` names; or NULL

    // The body is `size` bytes of `body`, or with `from_file`, of the file `fd` from `offset`.
    const void *body;
    uint64_t size;
    struct {
        bool from_file;
        int fd;
        uint64_t offset;
    } file;

    int64_t connect_ns; // [15 s] for the name, the connection, a proxy and TLS
    int64_t silence_ns; // [60 s] without a byte either way; negative for no limit
    int64_t total_ns;   // [no limit] for each attempt
    size_t max_body;    // [1 MiB] of a body that is gathered

    // Further attempts [none], after 0.5 s, 1 s, 2 s... with jitter, if the server cannot be reached, breaks off before
    // `receive` has had anything, or says 408, 429, 500, 502, 503 or 504.
    unsigned retries;

    // If set, takes the body of a 2xx response piece by piece, the first time with none as soon as the head is there.
    // An error ends the call. It must not destroy the call.
    struct error *(*receive)(void *context, const struct http_response *response, const void *data, size_t size);

    // Called once, from the loop. Takes over `err`. Any status is a response and no error. It may destroy the call.
    void (*done)(void *context, struct error *err, struct http_response *response);
    void *context;
};

struct http_call;
struct http_call *http_call_start(struct loop *loop, const struct http_call_options *options);

// Cancels the call if it is still under way. Every call must be destroyed.
void http_call_destroy(struct http_call *call);
DEFINE_AUTO(http_call)

// Runs `loop` until the call is done; `done` is not used. If something else quits the loop, the error's errnum is
// EINTR.
struct error *http_call_wait(struct loop *loop, const struct http_call_options *options, struct http_response *out);
