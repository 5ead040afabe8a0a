// Decides whether one condition holds, from what it is shown. It knows no process, session or clock.
#pragma once
#include "base/map.h"
#include "capture/triggers/condition.h"
#include "decode/pauses.h"
#include "decode/reorder.h"
#include "model/reading.h"

#define JUDGE_TICK_NS INT64_C(100000000)

struct judge {
    const struct condition *condition;
    char *evidence; // once it holds: "GET /search had run for 2.1 s, and had not ended"

    struct map held_ns; // series -> for how long it has been beyond the limit
    bool has_read;      // its counter before
    struct reorder reorder;
    int64_t latest_ns;    // of the events
    unsigned quiet_ticks; // since the last of them
    struct map requests;  // activity -> struct open_request *
    struct pauses pauses;
    struct buffer text;
};

// Borrows `condition`. The judge must not move.
void judge_init(struct judge *judge, const struct condition *condition);
void judge_deinit(struct judge *judge);

// Each ignores what is not about its condition. Events may come as a session delivers them, out of order.
void judge_take_event(struct judge *judge, const struct event *event);
void judge_take_reading(struct judge *judge, const struct reading *reading);
void judge_take_memory(struct judge *judge, uint64_t used_bytes, uint64_t limit_bytes, int64_t interval_ns);

// Events were lost, so whatever seems to go on may have ended.
void judge_forget(struct judge *judge);

// Call every JUDGE_TICK_NS, or later.
void judge_tick(struct judge *judge);
