#include "target/port.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/units.h"
#include "target/ipc.h"

// A connection whose runtime has not yet said who it is.
struct caller {
    struct caller *next;
    struct port *port;
    int connection;
    struct watch *readable;
    uint8_t advertisement[IPC_ADVERTISEMENT_SIZE];
    size_t size;
};

struct guest {
    uint8_t cookie[IPC_COOKIE_SIZE];
    struct channel *channel;
    bool wanted;
};

struct port {
    struct loop *loop;
    int listener;
    struct watch *acceptable, *retry;
    port_callback *wants;
    void *context;
    struct caller *callers;
    ARRAY(struct guest) guests;
};

struct error *port_listen(const char *path, int *out_listener)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return error_create(ERROR_INPUT, "cannot listen at %s: a socket's path has at most %zu bytes", path,
                            sizeof address.sun_path - 1);
    memcpy(address.sun_path, path, strlen(path) + 1);

    SCOPED(endpoint) struct endpoint earlier = ENDPOINT_NONE;
    int errnum = endpoint_init(&earlier, AT_FDCWD, path, O_NOFOLLOW);
    if (!errnum)
        return error_hint(error_create(ERROR_UNREACHABLE, "cannot listen at %s: another program does", path),
                          "if that is a runtime, connect to it: --diagnostic-port %s,connect", path);
    if (errnum == ENOTSOCK)
        return error_create(ERROR_INPUT, "cannot listen at %s: a file of that name is in the way", path);
    if (errnum == ECONNREFUSED)
        unlink(path);

    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot listen at %s", path);
    *out_listener = file_steal(&fd);
    return NULL;
}

static void caller_destroy(struct caller *caller)
{
    struct caller **link = &caller->port->callers;
    while (*link != caller)
        link = &(*link)->next;
    *link = caller->next;
    watch_destroy(caller->readable);
    file_close(&caller->connection);
    free(caller);
}

static void forget_departed(struct port *port)
{
    size_t kept = 0;
    array_each (guest, &port->guests) {
        if (guest->wanted || !channel_is_abandoned(guest->channel))
            port->guests.items[kept++] = *guest;
        else
            channel_destroy(guest->channel);
    }
    port->guests.count = kept;
}

static void resume(struct channel *channel)
{
    SCOPED(buffer) struct buffer message = {0};
    ipc_resume_runtime(&message);
    channel_call(channel, &message, 0, NULL, NULL);
}

// A runtime connects again after each command, and that connection then waits here for the next.
static void admit(struct port *port, const uint8_t *cookie, int connection)
{
    array_each (guest, &port->guests) {
        if (memcmp(guest->cookie, cookie, IPC_COOKIE_SIZE) == 0) {
            channel_offer(guest->channel, connection);
            return;
        }
    }
    forget_departed(port);
    struct guest guest = {.channel = channel_create(port->loop, ENDPOINT_NONE)};
    memcpy(guest.cookie, cookie, IPC_COOKIE_SIZE);
    channel_offer(guest.channel, connection);
    guest.wanted = port->wants && port->wants(port->context, guest.channel, endpoint_peer(connection));
    if (!guest.wanted)
        resume(guest.channel);
    *array_push(&port->guests) = guest;
}

void port_release(struct port *port, const struct channel *channel)
{
    array_each (guest, &port->guests) {
        if (guest->channel == channel) {
            guest->wanted = false;
            resume(guest->channel);
        }
    }
}

void port_forget(struct port *port, struct channel *channel)
{
    size_t kept = 0;
    array_each (guest, &port->guests)
        if (guest->channel != channel)
            port->guests.items[kept++] = *guest;
    port->guests.count = kept;
    channel_destroy(channel);
}

static void on_advertisement(void *context)
{
    struct caller *caller = context;
    ssize_t size =
        read(caller->connection, caller->advertisement + caller->size, IPC_ADVERTISEMENT_SIZE - caller->size);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size > 0 && (caller->size += (size_t)size) < IPC_ADVERTISEMENT_SIZE)
        return;
    const uint8_t *cookie = size > 0 ? ipc_parse_advertisement(caller->advertisement) : NULL;
    if (cookie)
        admit(caller->port, cookie, file_steal(&caller->connection));
    caller_destroy(caller);
}

static void on_acceptable(void *context)
{
    struct port *port = context;
    int connection = accept4(port->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (connection < 0) { // perhaps out of descriptors, and then the listener would stay readable
        forget_departed(port);
        watch_enable(port->acceptable, false);
        watch_schedule(port->retry, 50 * NS_PER_MS);
        return;
    }
    struct caller *caller = NEW(struct caller);
    *caller = (struct caller){port->callers, port, connection,
                              watch_readable(port->loop, connection, on_advertisement, caller)};
    port->callers = caller;
}

static void on_retry(void *context)
{
    watch_enable(((struct port *)context)->acceptable, true);
}

struct port *port_create(struct loop *loop, int listener, port_callback *wants, void *context)
{
    struct port *port = NEW(struct port);
    *port = (struct port){
        .loop = loop,
        .listener = listener,
        .acceptable = watch_readable(loop, listener, on_acceptable, port),
        .retry = watch_timer(loop, on_retry, port),
        .wants = wants,
        .context = context,
    };
    return port;
}

void port_destroy(struct port *port)
{
    if (!port)
        return;
    for (struct caller *caller = port->callers, *next; caller; caller = next) {
        next = caller->next;
        caller_destroy(caller);
    }
    array_each (guest, &port->guests)
        channel_destroy(guest->channel);
    array_deinit(&port->guests);
    watch_destroy(port->acceptable);
    watch_destroy(port->retry);
    file_close(&port->listener);
    free(port);
}
