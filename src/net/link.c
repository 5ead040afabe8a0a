#include "net/link.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <unistd.h>

#include "base/units.h"

// What one turn found that it must wait for.
struct wants {
    bool read, write;
};

static void fail_socket(struct link *link)
{
    error_keep_first(&link->failure,
                     error_errno(ERROR_UNREACHABLE, errno ? errno : ECONNRESET, "the connection broke"));
}

// `result` is of an SSL call that moved nothing. Returns whether it is worth trying again.
static bool tls_must_wait(struct link *link, int result, struct wants *wants)
{
    int cause = SSL_get_error(link->tls, result);
    wants->read |= cause == SSL_ERROR_WANT_READ;
    wants->write |= cause == SSL_ERROR_WANT_WRITE;
    if (cause == SSL_ERROR_SSL)
        error_keep_first(&link->failure, tls_failure(link->tls));
    else if (cause == SSL_ERROR_SYSCALL)
        fail_socket(link);
    return cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE;
}

static bool socket_must_wait(struct link *link, ssize_t result, bool *wanted)
{
    bool waits = result < 0 && (errno == EAGAIN || errno == EINTR);
    if (result < 0 && !waits)
        fail_socket(link);
    *wanted |= waits;
    return waits;
}

static void send_some(struct link *link, struct wants *wants)
{
    size_t sent = 0;
    while (sent < link->out.size) {
        int size = (int)MIN_OF(link->out.size - sent, (size_t)MIB);
        ssize_t result = link->tls ? SSL_write(link->tls, link->out.data + sent, size)
                                   : write(link->fd, link->out.data + sent, (size_t)size);
        if (result <= 0) {
            if (!(link->tls ? tls_must_wait(link, (int)result, wants) : socket_must_wait(link, result, &wants->write)))
                fail_socket(link);
            break;
        }
        sent += (size_t)result;
    }
    if (sent) {
        buffer_consume(&link->out, sent);
        link->moved_ns = clock_monotonic_ns();
    }
    if (sent || !link->blocked_ns)
        link->blocked_ns = link->out.size ? clock_monotonic_ns() : 0;
}

static void receive_some(struct link *link, struct wants *wants)
{
    while (link->in.size < LINK_WINDOW) {
        char piece[LINK_WINDOW];
        ssize_t result = link->tls ? SSL_read(link->tls, piece, sizeof piece) : read(link->fd, piece, sizeof piece);
        if (result <= 0) {
            link->has_ended =
                !(link->tls ? tls_must_wait(link, (int)result, wants) : socket_must_wait(link, result, &wants->read));
            break;
        }
        buffer_put(&link->in, piece, (size_t)result);
        link->moved_ns = clock_monotonic_ns();
    }
}

static void pump(void *context)
{
    struct link *link = context;
    struct wants wants = {0};
    if (link->tls)
        ERR_clear_error();
    errno = 0;
    if (!link->is_ready && !link->has_ended) {
        int result = SSL_do_handshake(link->tls);
        link->is_ready = result == 1;
        if (!link->is_ready && !tls_must_wait(link, result, &wants))
            fail_socket(link);
    }
    if (link->is_ready && !link->failure)
        send_some(link, &wants);
    if (link->is_ready && !link->has_ended) // after a failed write too: the other side may have said why
        receive_some(link, &wants);
    link->has_ended |= link->failure != NULL;
    watch_enable(link->readable, wants.read && !link->has_ended);
    watch_enable(link->writable, wants.write && !link->failure);
    link->changed(link->context);
}

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

struct link *link_create(struct loop *loop, int fd, watch_callback *changed, void *context)
{
    signal(SIGPIPE, SIG_IGN); // OpenSSL writes without MSG_NOSIGNAL
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    // A peer that vanishes while nothing is being sent is noticed within a minute.
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 30);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 3);

    struct link *link = NEW(struct link);
    *link = (struct link){
        .is_ready = true,
        .moved_ns = clock_monotonic_ns(),
        .fd = fd,
        .readable = watch_readable(loop, fd, pump, link),
        .writable = watch_writable(loop, fd, pump, link),
        .wake = watch_timer(loop, pump, link),
        .changed = changed,
        .context = context,
    };
    return link;
}

void link_destroy(struct link *link)
{
    if (!link)
        return;
    watch_destroy(link->readable);
    watch_destroy(link->writable);
    watch_destroy(link->wake);
    tls_release(link->tls);
    close(link->fd);
    buffer_deinit(&link->in);
    buffer_deinit(&link->out);
    error_destroy(link->failure);
    free(link);
}

void link_secure(struct link *link, SSL *session)
{
    link->tls = session;
    link->is_ready = false;
    SSL_set_fd(session, link->fd);
    SSL_set_mode(session,
                 SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_RELEASE_BUFFERS);
    link_wake(link);
}

void link_wake(struct link *link)
{
    watch_schedule(link->wake, 0);
}

void link_trim(struct link *link)
{
    if (!link->in.size)
        buffer_deinit(&link->in);
    if (!link->out.size)
        buffer_deinit(&link->out);
}

void link_shut(struct link *link)
{
    if (link->tls && link->is_ready && !link->failure)
        SSL_shutdown(link->tls);
    shutdown(link->fd, SHUT_WR);
}
