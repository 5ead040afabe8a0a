#include "base/loop.h"

#include <errno.h>
#include <event2/event.h>

#include "base/units.h"

struct loop {
    struct event_base *base;
};

struct watch {
    struct event *event;
    watch_callback *callback;
    void *context;
};

struct error *loop_create(struct loop **out)
{
    struct event_base *base = event_base_new();
    if (!base)
        return error_errno(ERROR_UNREACHABLE, errno, "cannot create an event loop");
    *out = NEW(struct loop);
    (*out)->base = base;
    return NULL;
}

void loop_destroy(struct loop *loop)
{
    if (loop)
        event_base_free(loop->base);
    free(loop);
}

void loop_run(struct loop *loop)
{
    event_base_dispatch(loop->base);
}

void loop_quit(struct loop *loop)
{
    event_base_loopbreak(loop->base);
}

struct event_base *loop_base(const struct loop *loop)
{
    return loop->base;
}

static void fire(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    const struct watch *watch = context;
    watch->callback(watch->context);
}

static struct watch *watch_create(struct loop *loop, int fd, short what, watch_callback *callback, void *context)
{
    struct watch *watch = NEW(struct watch);
    *watch = (struct watch){event_new(loop->base, fd, what, fire, watch), callback, context};
    if (!watch->event)
        memory_exhausted();
    if (fd >= 0)
        watch_enable(watch, true);
    return watch;
}

void watch_destroy(struct watch *watch)
{
    if (watch)
        event_free(watch->event);
    free(watch);
}

struct watch *watch_readable(struct loop *loop, int fd, watch_callback *callback, void *context)
{
    return watch_create(loop, fd, EV_READ | EV_PERSIST, callback, context);
}

struct watch *watch_writable(struct loop *loop, int fd, watch_callback *callback, void *context)
{
    return watch_create(loop, fd, EV_WRITE | EV_PERSIST, callback, context);
}

struct watch *watch_signal(struct loop *loop, int number, watch_callback *callback, void *context)
{
    return watch_create(loop, number, EV_SIGNAL | EV_PERSIST, callback, context);
}

struct watch *watch_period(struct loop *loop, int64_t period_ns, watch_callback *callback, void *context)
{
    struct watch *watch = watch_create(loop, -1, EV_PERSIST, callback, context);
    watch_schedule(watch, period_ns);
    return watch;
}

struct watch *watch_timer(struct loop *loop, watch_callback *callback, void *context)
{
    return watch_create(loop, -1, 0, callback, context);
}

void watch_schedule(struct watch *timer, int64_t delay_ns)
{
    event_add(timer->event, &(struct timeval){delay_ns / NS_PER_SECOND, delay_ns % NS_PER_SECOND / NS_PER_US});
}

void watch_enable(struct watch *watch, bool enabled)
{
    if (enabled)
        event_add(watch->event, NULL);
    else
        event_del(watch->event);
}
