#include "net/http_server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "net/address.h"
#include "net/http_connection.h"
#include "net/url.h"

#define QUIET_NS (5 * NS_PER_SECOND)

struct listener {
    struct http_server *server;
    int fd;
    const struct tls_identity *identity;
    struct watch *readable, *rest;
};

struct http_server {
    struct loop *loop;
    struct http_server_options options;
    ARRAY(struct listener *) listeners;
    struct http_connection *connections;
};

static int64_t or_seconds(int64_t given_ns, int64_t seconds)
{
    return given_ns ? given_ns : seconds * NS_PER_SECOND;
}

struct http_server *http_server_create(struct loop *loop, const struct http_server_options *options)
{
    struct http_server *server = NEW(struct http_server);
    *server = (struct http_server){.loop = loop, .options = *options};
    const struct http_limits *given = &options->limits;
    server->options.limits = (struct http_limits){
        .connections = given->connections ? given->connections : 128,
        .head_ns = or_seconds(given->head_ns, 10),
        .body_ns = or_seconds(given->body_ns, 10),
        .idle_ns = or_seconds(given->idle_ns, 60),
        .stall_ns = or_seconds(given->stall_ns, 60),
    };
    return server;
}

void http_server_destroy(struct http_server *server)
{
    if (!server)
        return;
    array_each (listener, &server->listeners) {
        watch_destroy((*listener)->readable);
        watch_destroy((*listener)->rest);
        close((*listener)->fd);
        free(*listener);
    }
    array_deinit(&server->listeners);
    for (struct http_connection *next, *connection = server->connections; connection; connection = next) {
        next = connection->next;
        http_connection_destroy(connection);
    }
    free(server);
}

// Nobody is working for it, and it has nothing under way or has gone quiet.
static bool may_be_displaced(const struct http_connection *connection, int64_t now_ns)
{
    if (connection->state == READING_BODY || connection->state == SENDING)
        return now_ns - MAX_OF(connection->link->moved_ns, connection->since_ns) > QUIET_NS;
    return connection->state == READING_HEAD || connection->state == LINGERING;
}

// So those who hold connections open cannot keep out a client that makes its request promptly.
static bool make_room(struct http_server *server)
{
    unsigned count = 0;
    int64_t now_ns = clock_monotonic_ns();
    struct http_connection *oldest = NULL;
    for (struct http_connection *connection = server->connections; connection; connection = connection->next, count++)
        if (may_be_displaced(connection, now_ns) && (!oldest || connection->since_ns <= oldest->since_ns))
            oldest = connection;
    if (count < server->options.limits.connections)
        return true;
    if (!oldest)
        return false;
    http_connection_destroy(oldest);
    return true;
}

static void turn_away(int fd)
{
    static const char reply[] =
        "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";
    char request[4096];
    recv(fd, request, sizeof request, 0); // left unread, it would turn the close into a reset
    send(fd, reply, sizeof reply - 1, MSG_NOSIGNAL);
}

static void resume(void *context)
{
    const struct listener *listener = context;
    watch_enable(listener->readable, true);
}

// One for each turn of the loop, so that a flood of new connections leaves time for those that are there.
static void accept_one(void *context)
{
    const struct listener *listener = context;
    struct http_server *server = listener->server;
    union address peer = {0};
    AUTO_CLOSE int fd = accept4(listener->fd, &peer.any, &(socklen_t){sizeof peer}, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno != EAGAIN && errno != ECONNABORTED) { // out of descriptors: the listener would stay readable
            watch_enable(listener->readable, false);
            watch_schedule(listener->rest, 100 * NS_PER_MS);
        }
    } else if (make_room(server)) {
        http_connection_create(server->loop, &server->options, file_steal(&fd), address_text(&peer).text,
                               listener->identity, &server->connections);
    } else if (!listener->identity) {
        turn_away(fd);
    }
}

int http_server_connect(struct http_server *server)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    http_connection_create(server->loop, &server->options, ends[0], "local", NULL, &server->connections);
    return ends[1];
}

// Returns 0 or an errno. A port of 0 is replaced by the chosen one.
static int listen_on(struct http_server *server, const char *host, uint16_t *port, const struct tls_identity *identity)
{
    union address address;
    if (!address_parse(host, *port, &address))
        return EINVAL;
    AUTO_CLOSE int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (address.any.sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, &address.any, sizeof address) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &(socklen_t){sizeof address}) != 0)
        return errno;
    *port = ntohs(address.four.sin_port); // which both families keep in the same place

    struct listener *listener = NEW(struct listener);
    *listener = (struct listener){server, file_steal(&fd), identity};
    listener->readable = watch_readable(server->loop, listener->fd, accept_one, listener);
    listener->rest = watch_timer(server->loop, resume, listener);
    *array_push(&server->listeners) = listener;
    return 0;
}

static bool lacks_ipv6(int errnum)
{
    return errnum == EAFNOSUPPORT || errnum == EADDRNOTAVAIL;
}

static int listen_by_name(struct http_server *server, struct url *url, const struct tls_identity *identity)
{
    if (address_parse(url->host, 0, &(union address){0}))
        return listen_on(server, url->host, &url->port, identity);
    if (text_equal(url->host, "localhost")) {
        int errnum = listen_on(server, "127.0.0.1", &url->port, identity);
        if (errnum)
            return errnum;
        errnum = listen_on(server, "::1", &url->port, identity);
        return lacks_ipv6(errnum) ? 0 : errnum;
    }
    int errnum = listen_on(server, "::", &url->port, identity);
    return lacks_ipv6(errnum) ? listen_on(server, "0.0.0.0", &url->port, identity) : errnum;
}

struct error *http_server_listen(struct http_server *server, const char *url, const struct tls_identity *identity,
                                 char **out_url)
{
    SCOPED(url) struct url parts = {0};
    TRY(error_wrap(url_parse(url, &parts), "cannot listen on '%s'", url));
    if (!text_equal(parts.path, "/") || parts.query || parts.user)
        return error_hint(error_create(ERROR_INPUT, "cannot listen on '%s': it has more than a host and a port", url),
                          "write it like https://localhost:52323");
    if (parts.secure && !identity)
        return error_create(ERROR_INPUT, "cannot listen on %s without a certificate", url);
    int errnum = listen_by_name(server, &parts, parts.secure ? identity : NULL);
    if (errnum)
        return error_hint(error_errno(ERROR_UNREACHABLE, errnum, "cannot listen on %s", url),
                          errnum == EADDRINUSE ? "stop what has that port, or choose another"
                                               : "choose an address of this machine, and a port above 1023");
    if (out_url)
        *out_url = url_origin(&parts);
    return NULL;
}
