// Microsoft's readers take allocation ticks and the events of EventSources for samples, and charge the time until the
// thread's next one to their stacks. So behind each of those, this repeats the thread's last mirror.
#pragma once
#include "capture/own_frames.h"

// The runtime's "external" and "managed", as the payload of a mirror.
enum mirror_state { MIRROR_IDLE = 1, MIRROR_RUNNING = 2 };

struct mirror_guard;

// Before any of the runtime's types is defined. Borrows `frames`, and taps its recorder.
struct mirror_guard *mirror_guard_create(struct own_frames *frames, uint32_t mirror_type);
void mirror_guard_destroy(struct mirror_guard *guard);
