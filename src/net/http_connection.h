// Inside the server: http_server.c accepts connections, http_connection.c reads their requests, http_route.c makes
// sense of each, and http_reply.c answers.
#pragma once
#include "net/http_message.h"
#include "net/http_server.h"
#include "net/link.h"

enum connection_state {
    READING_HEAD,
    BEING_ADMITTED,
    READING_BODY,
    BEING_HANDLED,
    SENDING,   // the request is finished, and the rest of its reply goes out
    LINGERING, // closing at once on unread input would reset the connection, and lose the reply with it
};

struct http_connection {
    struct loop *loop;
    const struct http_server_options *options;
    struct http_connection *next, **previous;
    struct link *link;
    struct watch *deadline;
    char peer[46];

    enum connection_state state;
    int64_t since_ns; // when that state began, or the first byte of a later head came
    bool is_idle;     // between two requests
    bool is_last;     // no request may follow
    struct exchange *exchange;
    int file; // what is still to send of http_reply_file, or -1
    uint64_t file_offset, file_size;
};

// A request, and what its owner does not see of it.
struct exchange {
    struct http_request request;
    struct http_connection *connection; // NULL once the client has left
    struct http_head head;
    char *path, *origin, *peer;
    struct http_observer observer;
    struct loop *loop;
    struct watch *late_notice; // for an observer who comes after the client has left
    bool wants_room;
};

static inline struct exchange *exchange_of(struct http_request *request)
{
    return (struct exchange *)request;
}

// Puts the connection at the front of `list`. Takes over `fd`.
void http_connection_create(struct loop *loop, const struct http_server_options *options, int fd, const char *peer,
                            const struct tls_identity *identity, struct http_connection **list);
void http_connection_destroy(struct http_connection *connection);

// Frees the exchange, and has its connection send what is left.
void exchange_finish(struct exchange *exchange);

// Fills in the request from its head, and finds its route. If that fails, it answers and returns false.
bool exchange_route(struct exchange *exchange, const struct http_route *routes);
