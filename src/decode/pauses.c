#include "decode/pauses.h"

#include "decode/layouts.h"
#include "decode/runtime_threads.h"

bool pauses_want(const struct event_type *type)
{
    return type->known == EVENT_SUSPEND_BEGIN || type->known == EVENT_RESTART_END;
}

// The runtime is also stopped for its sampler and for debuggers. A background collection is restarted by another
// thread than the one that stopped it.
int64_t pauses_take(struct pauses *pauses, const struct event *event)
{
    int64_t pause_ns = 0;
    if (event->type->known == EVENT_SUSPEND_BEGIN && suspension_is_for_gc(event)) {
        pauses->suspended_ns = MAX_OF(event->time_ns, 1);
    } else if (event->type->known == EVENT_SUSPEND_BEGIN) {
        pauses->sampler_thread = event->thread;
    } else if (event->thread == pauses->sampler_thread) {
        pauses->sampler_thread = 0;
    } else if (pauses->suspended_ns) {
        pause_ns = event->time_ns - pauses->suspended_ns;
        pauses->suspended_ns = 0;
    }
    return pause_ns;
}
