#include "capture/session.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "formats/nettrace_parser.h"

struct session {
    struct loop *loop;
    struct channel *channel;
    struct session_listener listener;
    struct nettrace_parser *parser;
    struct buffer fallback; // the command for an older runtime, if there is one
    int64_t timeout_ns, asked_ns, answered_ns;
    uint64_t id;
    int stream;
    struct watch *readable;
    bool paused, stopping;
};

// The stop has a context of its own, because it outlasts the session.
static void let_go(struct session *session)
{
    channel_cancel(session->channel, session);
    watch_destroy(STEAL(session->readable));
    channel_see_out(session->channel, &session->id, file_steal(&session->stream));
}

static void end(struct session *session, struct error *err)
{
    if (!err || err->errnum == ECONNRESET) { // nothing more will come
        watch_destroy(STEAL(session->readable));
        file_close(&session->stream);
    }
    let_go(session);
    session->listener.ended(session->listener.context, err);
}

static void on_readable(void *context)
{
    struct session *session = context;
    char bytes[128 * KIB];
    ssize_t size = read(session->stream, bytes, sizeof bytes);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size <= 0) {
        struct error *err = error_create(ERROR_PARTIAL, "the runtime's stream broke off");
        err->errnum = ECONNRESET;
        end(session, err);
        return;
    }
    struct error *err = nettrace_parser_feed(session->parser, bytes, (size_t)size);
    if (session->listener.heard)
        session->listener.heard(session->listener.context);
    if (err || nettrace_parser_progress(session->parser)->ended)
        end(session, error_wrap(err, "the runtime's stream is damaged"));
}

// The stream's own end says more than this answer: a process that has gone cannot give one.
static void send_stop(struct session *session)
{
    SCOPED(buffer) struct buffer message = {0};
    ipc_stop_tracing(&message, session->id);
    channel_call(session->channel, &message, 0, NULL, &session->id);
}

static void on_started(void *context, struct error *err, struct reply *reply)
{
    struct session *session = context;
    if (err && err->kind == ERROR_UNSUPPORTED && session->fallback.size) {
        error_destroy(err);
        channel_call(session->channel, &session->fallback, session->timeout_ns, on_started, session);
        buffer_deinit(&session->fallback);
        return;
    }
    session->id = cursor_u64(&reply->payload);
    if (!err && reply->payload.overrun)
        err = error_create(ERROR_UNREACHABLE, "the runtime's answer names no session");
    if (err) {
        end(session, err);
        return;
    }
    session->answered_ns = clock_monotonic_ns();
    session->stream = file_steal(&reply->connection);
    session->readable = watch_readable(session->loop, session->stream, on_readable, session);
    session_set_paused(session, session->paused);
    if (session->stopping)
        send_stop(session);
    if (session->listener.started)
        session->listener.started(session->listener.context);
}

static struct error *make_commands(const struct ipc_tracing *tracing, struct buffer *first, struct buffer *fallback)
{
    TRY(ipc_collect_tracing(first, tracing));
    struct ipc_tracing usual = *tracing;
    usual.rundown_keywords = tracing->rundown_keywords ? IPC_USUAL_RUNDOWN : 0;
    usual.without_stacks = false;
    if (usual.rundown_keywords == tracing->rundown_keywords && !tracing->without_stacks)
        return NULL;
    return ipc_collect_tracing(fallback, &usual);
}

struct error *session_create(struct loop *loop, struct channel *channel, const struct ipc_tracing *tracing,
                             int64_t timeout_ns, const struct session_listener *listener, struct session **out)
{
    struct session *session = NEW(struct session);
    *session = (struct session){
        .loop = loop,
        .channel = channel,
        .listener = *listener,
        .parser = nettrace_parser_create(&listener->events),
        .timeout_ns = timeout_ns,
        .asked_ns = clock_monotonic_ns(),
        .stream = -1,
    };
    SCOPED(buffer) struct buffer message = {0};
    struct error *err = make_commands(tracing, &message, &session->fallback);
    if (err) {
        session_destroy(session);
        return err;
    }
    channel_call(channel, &message, timeout_ns, on_started, session);
    *out = session;
    return NULL;
}

void session_destroy(struct session *session)
{
    if (!session)
        return;
    let_go(session);
    nettrace_parser_destroy(session->parser);
    buffer_deinit(&session->fallback);
    free(session);
}

void session_stop(struct session *session)
{
    if (!session->stopping && session->readable)
        send_stop(session);
    session->stopping = true;
}

void session_set_paused(struct session *session, bool paused)
{
    session->paused = paused;
    if (session->readable)
        watch_enable(session->readable, !paused);
}

// The runtime read its clock between our question and its answer. If the reading lies outside, the clocks differ, and
// the answer is the nearest that we know.
int64_t session_origin_ns(const struct session *session, const struct stream_header *header)
{
    bool same_clock = header->start_ticks >= session->asked_ns && header->start_ticks <= session->answered_ns;
    return same_clock ? header->start_ticks : session->answered_ns;
}
