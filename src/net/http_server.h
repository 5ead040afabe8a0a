// An HTTP/1.1 server on the one loop, with or without TLS.
//
// A request's head is read and matched to a route; `admit` may then refuse it before any of its body is held; then the
// body is read and the route's handler is called. The handler must finish the request exactly once, now or later: with
// http_reply or its like, http_stream_end or http_stream_abort. Until then it stays valid, even if the client has left
// or the server is destroyed, and what is written is then dropped. The same holds for `admit` until it has admitted
// the request, after which the handler may never come.
//
// The server itself answers what is malformed (400), slow (408), too large (413, 414, 431) or one too many (503), and
// paths and methods without a route (404, 405). It has the process ignore SIGPIPE.
#pragma once
#include "base/loop.h"
#include "net/fields.h"
#include "net/tls.h"

struct http_request {
    const char *method;
    const char *path; // decoded
    struct fields headers;
    struct fields query;    // decoded
    struct fields captures; // what the route's `{name}` parts matched, decoded
    struct buffer body;     // whole when the handler is called
    const struct http_route *route;
    const char *origin; // `https://host:port` as the client named us, checked to be only that
    const char *peer;   // the client's address
    bool secure;
    struct fields reply_headers; // add to them before replying; any text is safe
};

struct http_route {
    const char *method;
    const char *path; // "/operations/{id}", matched in any letter case; a last part `{name*}` takes all the rest
    void (*handle)(void *context, struct http_request *request);
    size_t max_body;  // in bytes
    unsigned flags;   // the owner's
    const void *data; // the owner's
};

// A zero takes the default in brackets.
struct http_limits {
    unsigned connections; // [128] one more displaces the longest idle or unfinished one, or else is refused
    int64_t head_ns;      // [10 s] for TLS and the head, all told
    int64_t body_ns;      // [10 s] for the body, with a second more for each 4 KiB that arrives
    int64_t idle_ns;      // [60 s] between the requests of a connection
    int64_t stall_ns;     // [60 s] for a client to take any of a reply that waits for it
};

struct http_server_options {
    const struct http_route *routes; // ends in {0}; borrowed for the server's life
    void *context;                   // for handlers and `admit`

    // Calls http_request_admit or finishes the request, now or later. NULL admits all.
    void (*admit)(void *context, struct http_request *request);
    struct http_limits limits;
};

struct http_server;
struct http_server *http_server_create(struct loop *loop, const struct http_server_options *options);

// Not from within one of its callbacks. Unfinished requests hear that their client has left.
void http_server_destroy(struct http_server *server);
DEFINE_AUTO(http_server)

// Adds an address. As in ASP.NET Core, `localhost` is both loopback addresses, and `*`, `+` or any other name is every
// address. `identity` is borrowed for the server's life, and needed only for https. `*out_url`, if asked for, is the
// address with the port that was chosen for port 0; the caller frees it.
struct error *http_server_listen(struct http_server *server, const char *url, const struct tls_identity *identity,
                                 char **out_url);

// One end of a new connection from within this process, whose `peer` is "local"; or -1 with errno.
int http_server_connect(struct http_server *server);

void http_request_admit(struct http_request *request);

// The text behind `Authorization: Bearer`, or NULL.
const char *http_request_bearer(const struct http_request *request);

// Which of `types`, which end in NULL, the Accept header likes best: 0 if it is absent, and -1 if it takes none.
int http_request_prefers(const struct http_request *request, const char *const *types);

// Both calls come from the loop, and may finish the request. Neither comes once it is finished. `left` comes also
// if the client went before anyone observed.
struct http_observer {
    void (*left)(void *context);    // the client has gone, or stalled too long; the request must still be finished
    void (*drained)(void *context); // there is room again, after http_stream_write returned false
    void *context;
};
void http_request_observe(struct http_request *request, struct http_observer observer);

// Makes the reply a download of that name, whatever characters it has.
void http_offer_as_file(struct http_request *request, const char *name);

// Each of these three finishes the request. `type` is NULL for no body.
void http_reply(struct http_request *request, int status, const char *type, const void *body, size_t size);

// RFC 9457: {"title", "status", "detail"}.
void http_reply_problem(struct http_request *request, int status, const char *format, ...) PRINTF(3, 4);

// Sends a regular file from its start, as fast as the client takes it. Takes over `fd`.
void http_reply_file(struct http_request *request, int status, const char *type, int fd);

// A reply of unknown length. The head is sent at once.
void http_stream_begin(struct http_request *request, int status, const char *type);

// Always takes the bytes. False asks for no more until `drained`.
bool http_stream_write(struct http_request *request, const void *data, size_t size);
void http_stream_end(struct http_request *request);

// Drops the connection, so that the client cannot take a part for the whole. Allowed before http_stream_begin too.
void http_stream_abort(struct http_request *request);
