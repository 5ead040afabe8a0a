#include "target/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "target/ipc.h"
#include "target/linger.h"

struct call {
    struct call *next;
    struct buffer message;
    int64_t timeout_ns;
    reply_callback *callback;
    void *context;
    int stream; // of channel_see_out, or -1
    struct watch *drain;
};

struct channel {
    struct loop *loop;
    struct endpoint endpoint;
    int offered;
    bool was_abandoned; // the last connection that it offered
    struct call *calls; // the first has its turn
    struct watch *nudge;

    // Of the first call.
    bool begun;
    int connection;
    struct watch *readable, *deadline;
    struct buffer reply;
};

static void close_stream(struct call *call)
{
    watch_destroy(STEAL(call->drain));
    file_close(&call->stream);
}

static void call_destroy(struct call *call)
{
    close_stream(call);
    buffer_deinit(&call->message);
    free(call);
}

// Before the connection of the first call is closed without its answer.
static void abandon(const struct channel *channel)
{
    if (channel->connection < 0)
        return;
    if (channel->calls->message.size && ipc_starts_session(&channel->calls->message))
        linger_until_answered(channel->connection);
    if (channel->calls->stream >= 0)
        linger_until_ended(channel->calls->stream);
}

// Takes the first call off the queue, and gives the next its turn.
static struct call *take_first(struct channel *channel)
{
    struct call *call = channel->calls;
    abandon(channel);
    channel->calls = call->next;
    channel->begun = false;
    watch_destroy(STEAL(channel->readable));
    file_close(&channel->connection);
    buffer_deinit(&channel->reply);
    watch_enable(channel->deadline, false);
    watch_schedule(channel->nudge, 0);
    return call;
}

static void finish(struct channel *channel, struct error *err)
{
    SCOPED(buffer) struct buffer bytes = channel->reply;
    channel->reply = (struct buffer){0};
    struct reply reply = {cursor_over(NULL, 0), file_steal(&channel->connection)};
    if (!err && channel->calls->message.size)
        err = ipc_parse_reply(&bytes, &reply.payload);
    struct call *call = take_first(channel);
    if (call->callback)
        call->callback(call->context, err, &reply);
    else
        error_destroy(err);
    file_close(&reply.connection);
    call_destroy(call);
}

static void on_deadline(void *context)
{
    struct channel *channel = context;
    struct error *err = error_create(ERROR_UNREACHABLE, "the runtime did not answer within %s",
                                     format_duration(channel->calls->timeout_ns).text);
    err->errnum = ETIMEDOUT;
    abandon(channel);
    finish(channel, error_hint(err, "it may be frozen, starved of CPU or writing a dump; --timeout waits longer"));
}

// Reads no further than the reply, since a stream may follow it.
static void on_readable(void *context)
{
    struct channel *channel = context;
    struct buffer *reply = &channel->reply;
    size_t wanted;
    while ((wanted = reply->size < IPC_HEADER_SIZE ? IPC_HEADER_SIZE : ipc_reply_size(reply->data)) > reply->size) {
        ssize_t size = read(channel->connection, buffer_reserve(reply, wanted), wanted - reply->size);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return;
        if (size <= 0) {
            finish(channel, error_create(ERROR_UNREACHABLE, "the runtime hung up without an answer"));
            return;
        }
        reply->size += (size_t)size;
    }
    finish(channel, wanted ? NULL : error_create(ERROR_UNREACHABLE, "the answer is not that of a .NET runtime"));
}

// A new connection has room for the longest message, so the runtime gets all of it or none.
static struct error *send_first(struct channel *channel)
{
    const struct buffer *message = &channel->calls->message;
    channel->was_abandoned = channel_is_abandoned(channel);
    channel->connection = channel->offered >= 0 ? file_steal(&channel->offered) : endpoint_connect(&channel->endpoint);
    if (channel->connection < 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot connect to the runtime");
    if (!message->size)
        return NULL;
    if (send(channel->connection, message->data, message->size, MSG_NOSIGNAL) < 0)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot send to the runtime");
    channel->readable = watch_readable(channel->loop, channel->connection, on_readable, channel);
    return NULL;
}

static void advance(void *context)
{
    struct channel *channel = context;
    if (!channel->calls || channel->connection >= 0)
        return;
    if (!channel->begun && channel->calls->timeout_ns)
        watch_schedule(channel->deadline, channel->calls->timeout_ns);
    channel->begun = true;
    struct error *err = channel->offered >= 0 || channel->endpoint.file >= 0 ? send_first(channel) : NULL;
    if (err || (channel->connection >= 0 && !channel->calls->message.size))
        finish(channel, err);
}

struct channel *channel_create(struct loop *loop, struct endpoint endpoint)
{
    struct channel *channel = NEW(struct channel);
    *channel = (struct channel){
        .loop = loop,
        .endpoint = endpoint,
        .offered = -1,
        .connection = -1,
        .nudge = watch_timer(loop, advance, channel),
        .deadline = watch_timer(loop, on_deadline, channel),
    };
    return channel;
}

void channel_destroy(struct channel *channel)
{
    if (!channel)
        return;
    while (channel->calls)
        call_destroy(take_first(channel));
    watch_destroy(channel->nudge);
    watch_destroy(channel->deadline);
    file_close(&channel->offered);
    endpoint_deinit(&channel->endpoint);
    free(channel);
}

void channel_call(struct channel *channel, const struct buffer *message, int64_t timeout_ns, reply_callback *callback,
                  void *context)
{
    struct call **last = &channel->calls;
    while (*last)
        last = &(*last)->next;
    *last = NEW(struct call);
    **last = (struct call){.timeout_ns = timeout_ns, .callback = callback, .context = context, .stream = -1};
    buffer_put(&(*last)->message, message->data, message->size);
    watch_schedule(channel->nudge, 0);
}

void channel_borrow(struct channel *channel, int64_t timeout_ns, reply_callback *callback, void *context)
{
    channel_call(channel, &(struct buffer){0}, timeout_ns, callback, context);
}

void channel_cancel(struct channel *channel, const void *context)
{
    while (channel->calls && channel->calls->context == context)
        call_destroy(take_first(channel));
    for (struct call **link = &channel->calls, *call; (call = *link);) {
        if (call->context == context) {
            *link = call->next;
            call_destroy(call);
        } else {
            link = &call->next;
        }
    }
}

static void drain(void *context)
{
    struct call *call = context;
    if (!linger_discard(call->stream))
        close_stream(call);
}

void channel_see_out(struct channel *channel, const void *context, int stream)
{
    struct call *call = channel->calls;
    while (call && call->context != context)
        call = call->next;
    if (!call) {
        file_close(&stream);
        return;
    }
    call->context = NULL;
    call->stream = stream;
    call->drain = stream < 0 ? NULL : watch_readable(channel->loop, stream, drain, call);
}

void channel_offer(struct channel *channel, int connection)
{
    file_close(&channel->offered);
    channel->offered = connection;
    channel->was_abandoned = false;
    watch_schedule(channel->nudge, 0);
}

bool channel_is_abandoned(const struct channel *channel)
{
    return channel->offered >= 0 ? recv(channel->offered, &(char){0}, 1, MSG_PEEK) == 0 : channel->was_abandoned;
}

bool channel_is_offered(const struct channel *channel)
{
    return channel->offered >= 0;
}

bool channel_is_busy(const struct channel *channel)
{
    return channel->calls;
}

const struct endpoint *channel_endpoint(const struct channel *channel)
{
    return &channel->endpoint;
}
