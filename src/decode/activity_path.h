// The ids that EventSource gives to activities. Each packs a path into a GUID: the activities that begin within 1/7 are
// 1/7/1, 1/7/2 and so on. So an id tells its ancestors, even those whose own events were not recorded.
#pragma once
#include "model/event.h"

enum { ACTIVITY_PATH_LIMIT = 24 };

// A key for the outermost ancestor, then one for each level down to the activity itself. No activity has depth 0, and
// an id that is not a path has depth 1.
struct activity_path {
    uint64_t keys[ACTIVITY_PATH_LIMIT];
    size_t depth;
};

void activity_path_read(const struct guid *id, struct activity_path *out);

// The activity's own key, or 0.
static inline uint64_t activity_path_key(const struct activity_path *path)
{
    return path->depth ? path->keys[path->depth - 1] : 0;
}
