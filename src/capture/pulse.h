// Takes a process's vitals, from its counters, its GC's events and the kernel's accounts.
#pragma once
#include "capture/counters/choice.h"
#include "capture/memory_meter.h"
#include "decode/pauses.h"
#include "decode/reorder.h"
#include "model/vitals.h"

struct pulse {
    struct vitals vitals;
    struct counter_choice choice; // that pulse_take_reading needs

    const struct process *process;
    struct cgroup cgroup;
    struct memory_meter memory;
    struct reorder reorder;
    struct pauses pauses;
    int64_t paused_ns, longest_pause_ns; // since the last beat
    double readings[VITALS];
    int64_t reading_ns[VITALS];
    int64_t beat_ns;
    uint64_t cpu_ns;
    struct cgroup_usage group;
};

// Borrows `process`. The pulse must not move.
void pulse_init(struct pulse *pulse, const struct process *process);
void pulse_deinit(struct pulse *pulse);

void pulse_take_reading(struct pulse *pulse, const struct reading *reading);

// For events that pauses_want. Their types have to last until the next beat.
void pulse_take_event(struct pulse *pulse, const struct event *event);

// Adds a value to each of the vitals. Call it every second.
void pulse_beat(struct pulse *pulse);
