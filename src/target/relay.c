#include "target/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"

#define BORROW_NS (60 * NS_PER_SECOND)

struct side {
    struct joint *joint;
    struct side *other;
    int fd;
    struct watch *readable, *writable;
    struct buffer unsent; // to this side; while there is any, the other is not read
};

struct joint {
    struct joint *next;
    struct relay *relay;
    struct side caller, runtime;
};

struct relay {
    struct loop *loop;
    struct channel *channel;
    int listener, file;
    struct watch *acceptable, *retry;
    struct joint *joints;
};

static void side_deinit(struct side *side)
{
    watch_destroy(side->readable);
    watch_destroy(side->writable);
    file_close(&side->fd);
    buffer_deinit(&side->unsent);
}

static void joint_destroy(struct joint *joint)
{
    struct joint **link = &joint->relay->joints;
    while (*link != joint)
        link = &(*link)->next;
    *link = joint->next;
    channel_cancel(joint->relay->channel, joint);
    side_deinit(&joint->caller);
    side_deinit(&joint->runtime);
    free(joint);
}

static void send_unsent(void *context)
{
    struct side *side = context;
    ssize_t size = send(side->fd, side->unsent.data, side->unsent.size, MSG_NOSIGNAL);
    if (size < 0 && errno != EAGAIN && errno != EINTR) {
        joint_destroy(side->joint);
        return;
    }
    buffer_consume(&side->unsent, (size_t)MAX_OF(size, 0));
    watch_enable(side->writable, side->unsent.size);
    watch_enable(side->other->readable, !side->unsent.size);
}

static void on_readable(void *context);

static void side_open(struct side *side, int fd)
{
    struct loop *loop = side->joint->relay->loop;
    side->fd = fd;
    side->readable = watch_readable(loop, fd, on_readable, side);
    side->writable = watch_writable(loop, fd, send_unsent, side);
    watch_enable(side->writable, false);
}

static void on_borrowed(void *context, struct error *err, struct reply *reply)
{
    struct joint *joint = context;
    if (err) {
        error_destroy(err);
        joint_destroy(joint);
        return;
    }
    side_open(&joint->runtime, file_steal(&reply->connection));
    send_unsent(&joint->runtime);
}

// A caller that only asks who listens sends nothing, and uses up no connection of the runtime's.
static void on_readable(void *context)
{
    struct side *side = context, *other = side->other;
    const size_t room = 64 * KIB; // which holds the longest command
    ssize_t size = read(side->fd, buffer_reserve(&other->unsent, room), room);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0) {
        joint_destroy(side->joint);
        return;
    }
    other->unsent.size += (size_t)size;
    if (other->fd >= 0) {
        send_unsent(other);
        return;
    }
    watch_enable(side->readable, false);
    channel_borrow(side->joint->relay->channel, BORROW_NS, on_borrowed, side->joint);
}

static void on_acceptable(void *context)
{
    struct relay *relay = context;
    int fd = accept4(relay->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) { // perhaps out of descriptors, and then the listener would stay readable
        watch_enable(relay->acceptable, false);
        watch_schedule(relay->retry, 50 * NS_PER_MS);
        return;
    }
    struct joint *joint = NEW(struct joint);
    *joint = (struct joint){relay->joints, relay, {joint, &joint->runtime, -1}, {joint, &joint->caller, -1}};
    relay->joints = joint;
    side_open(&joint->caller, fd);
}

static void on_retry(void *context)
{
    watch_enable(((struct relay *)context)->acceptable, true);
}

struct error *relay_create(struct loop *loop, struct channel *channel, const char *folder, struct relay **out)
{
    AUTO_CLOSE int place = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/.clrlens-relay-%llx", place,
             (unsigned long long)clock_unix_ns());
    if (place < 0 || listener < 0 || fchmod(listener, 0600) < 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) < 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot make a socket in %s", folder);
    AUTO_CLOSE int file = open(address.sun_path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    unlink(address.sun_path);
    if (file < 0 || listen(listener, SOMAXCONN) < 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot listen in %s", folder);

    struct relay *relay = *out = NEW(struct relay);
    *relay = (struct relay){loop, channel, file_steal(&listener), file_steal(&file)};
    relay->acceptable = watch_readable(loop, relay->listener, on_acceptable, relay);
    relay->retry = watch_timer(loop, on_retry, relay);
    return NULL;
}

void relay_destroy(struct relay *relay)
{
    if (!relay)
        return;
    for (struct joint *joint = relay->joints, *next; joint; joint = next) {
        next = joint->next;
        joint_destroy(joint);
    }
    watch_destroy(relay->acceptable);
    watch_destroy(relay->retry);
    file_close(&relay->listener);
    file_close(&relay->file);
    free(relay);
}

int relay_file(const struct relay *relay)
{
    return relay->file;
}

bool relay_is_busy(const struct relay *relay)
{
    for (const struct joint *joint = relay->joints; joint; joint = joint->next)
        if (joint->runtime.fd >= 0)
            return true;
    return false;
}
