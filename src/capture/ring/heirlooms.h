// The events from before a window that a reader of the window still needs: the names of methods and threads, and what
// the recording says of itself. Code that has been unloaded is left out, so they do not grow with the recording's age.
#pragma once
#include "base/array.h"
#include "base/map.h"
#include "formats/nettrace_writer.h"

// A zeroed one is empty and ready.
struct heirlooms {
    ARRAY(struct heirloom *) all; // oldest first; NULL where a later event has replaced one
    struct map numbers;           // what an event is about -> index + 1
    size_t threads;
};

void heirlooms_deinit(struct heirlooms *heirlooms);

// The type has been through layouts_describe.
bool heirlooms_want(const struct event_type *type);

// Copies the event. Its type has to last until heirlooms_write.
void heirlooms_add(struct heirlooms *heirlooms, const struct event *event);

// All at time 0. Loads become the events of a rundown, since they did not happen within the window. Returns their
// bytes.
uint64_t heirlooms_write(const struct heirlooms *heirlooms, struct nettrace_writer *writer);
