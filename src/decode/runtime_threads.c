#include "decode/runtime_threads.h"

#include "base/text.h"

enum thread_role runtime_thread_role(const char *name)
{
    // The kernel keeps 15 characters.
    static const struct {
        const char *prefix;
        enum thread_role role;
    } roles[] = {{".NET Server GC", THREAD_GC},
                 {".NET BGC", THREAD_GC},
                 {".NET Background", THREAD_GC},
                 {".NET Tiered", THREAD_JIT}};
    for (size_t i = 0; name && i < COUNT_OF(roles); i++)
        if (text_starts_with(name, roles[i].prefix))
            return roles[i].role;
    return THREAD_OTHER;
}

bool suspension_is_for_gc(const struct event *event)
{
    enum { FOR_GC = 1, FOR_GC_PREPARATION = 6 };
    struct cursor payload = event_payload(event);
    uint16_t reason = cursor_u16(&payload);
    return reason == FOR_GC || reason == FOR_GC_PREPARATION;
}
