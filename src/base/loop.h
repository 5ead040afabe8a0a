// The one event loop, and the things that it watches: descriptors, signals and timers.
//
// A thin cover over libevent, whose `struct event` would clash with ours. Not thread-safe. A callback may destroy any
// watch, its own too. Destroy every watch before its loop.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct loop;
struct error *loop_create(struct loop **out);
void loop_destroy(struct loop *loop);
DEFINE_AUTO(loop)

// Calls back until loop_quit, or until nothing is left to wait for.
void loop_run(struct loop *loop);
void loop_quit(struct loop *loop);

// For libevent's own resolver.
struct event_base *loop_base(const struct loop *loop);

struct watch;
typedef void watch_callback(void *context);

// These begin enabled, and call back for as long as the condition holds. `fd` is not a regular file.
struct watch *watch_readable(struct loop *loop, int fd, watch_callback *callback, void *context);
struct watch *watch_writable(struct loop *loop, int fd, watch_callback *callback, void *context);
struct watch *watch_signal(struct loop *loop, int number, watch_callback *callback, void *context);

// Calls back every `period_ns`.
struct watch *watch_period(struct loop *loop, int64_t period_ns, watch_callback *callback, void *context);

// Calls back once for each watch_schedule.
struct watch *watch_timer(struct loop *loop, watch_callback *callback, void *context);
void watch_destroy(struct watch *watch);

// Replaces any earlier time. Even with no delay, the call comes from the loop and not from here.
void watch_schedule(struct watch *timer, int64_t delay_ns);

// Disabling a timer cancels it.
void watch_enable(struct watch *watch, bool enabled);
