// Tells when a thread works for the runtime itself.
#pragma once
#include "model/event.h"

enum thread_role { THREAD_OTHER, THREAD_GC, THREAD_JIT };

// By the name that the kernel has for a thread, which may be NULL.
enum thread_role runtime_thread_role(const char *name);

// For EVENT_SUSPEND_BEGIN. Its thread then works for the GC until its EVENT_RESTART_END.
bool suspension_is_for_gc(const struct event *event);
