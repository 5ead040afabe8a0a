#include "monitor/watch/vigil.h"

#include "capture/session.h"

#define RETRY_NS (5 * NS_PER_SECOND)

enum { BUFFER_MB = 4 };

struct vigil {
    struct subject *subject;
    struct ipc_tracing tracing;
    struct vigil_listener listener;
    struct session *session;
    struct watch *retry;
    int64_t start_unix_ns, pause_ns;
};

static void on_header(void *context, const struct stream_header *header)
{
    ((struct vigil *)context)->start_unix_ns = header->start_unix_ns;
}

static void on_event(void *context, const struct event *event)
{
    struct vigil *vigil = context;
    vigil->listener.event(vigil->listener.context, event, vigil->start_unix_ns + event->time_ns);
}

static void on_started(void *context)
{
    struct vigil *vigil = context;
    if (vigil->listener.opened)
        vigil->listener.opened(vigil->listener.context);
}

static void on_ended(void *context, struct error *err)
{
    struct vigil *vigil = context;
    error_destroy(err);
    session_destroy(STEAL(vigil->session));
    watch_schedule(vigil->retry, vigil->pause_ns);
}

static void open_session(void *context)
{
    struct vigil *vigil = context;
    struct session_listener listener = {vigil, {vigil, on_header, .event = on_event}, on_started, NULL, on_ended};
    vigil->pause_ns = RETRY_NS;
    struct error *err = session_create(vigil->subject->loop, vigil->subject->runtime.channel, &vigil->tracing,
                                       SUBJECT_TIMEOUT_NS, &listener, &vigil->session);
    if (err)
        on_ended(vigil, err);
}

struct vigil *vigil_create(struct subject *subject, const struct provider *provider, bool with_stacks,
                           const struct vigil_listener *listener)
{
    struct vigil *vigil = NEW(struct vigil);
    *vigil = (struct vigil){
        subject,
        {provider, 1, BUFFER_MB, .without_stacks = !with_stacks},
        *listener,
        .retry = watch_timer(subject->loop, open_session, vigil),
    };
    open_session(vigil);
    return vigil;
}

void vigil_destroy(struct vigil *vigil)
{
    if (!vigil)
        return;
    if (vigil->session) // a runtime that has nothing to send would not notice that we have hung up
        session_stop(vigil->session);
    session_destroy(vigil->session);
    watch_destroy(vigil->retry);
    free(vigil);
}

void vigil_restart(struct vigil *vigil, int64_t pause_ns)
{
    if (!vigil->session)
        return;
    vigil->pause_ns = pause_ns;
    session_stop(vigil->session);
}
