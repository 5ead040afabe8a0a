// Divides the lives of operations among collections and the things that they wait for. Zeroed structs are ready.
//
// A collection stops every operation, so all other waits are measured on a clock that stands still during its pause.
#pragma once
#include "model/operation.h"

struct operation_clock {
    int64_t now_ns;    // never goes back
    int64_t paused_ns; // so far
    bool is_paused;
};

// One operation's. It may wait for several things at once.
struct operation_meter {
    uint32_t waits[PART_COUNT]; // that have begun and not ended
    int64_t read_ns, paused_ns; // the clock at the last reading
};

void operation_clock_advance(struct operation_clock *clock, int64_t time_ns);

struct operation_meter operation_meter_start(const struct operation_clock *clock);

// Adds the time since the last reading to the operation's parts. Call it before `waits` changes, and at the end.
void operation_meter_read(struct operation_meter *meter, const struct operation_clock *clock,
                          struct operation *operation);
