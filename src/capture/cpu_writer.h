// Writes stretches of CPU time into a recording, for our reader and for Microsoft's. model/own_samples.h has the
// format.
#pragma once
#include "capture/mirror_guard.h"

struct cpu_stretch {
    uint64_t thread;
    struct event_stack stack;
    int64_t cpu_ns;
    int64_t start_ns; // the earliest time at which it can lie. Each thread's stretches are laid behind one another
    int64_t seen_ns;  // when the thread was seen in this stack; or 0, if that was before the last settling
};

struct cpu_writer {
    struct recorder *recorder;
    struct own_frames frames;
    struct source source;
    uint32_t sample_type, mirror_type; // the latter is 0 without mirrors
    struct mirror_guard *guard;
    ARRAY(struct cpu_track) tracks; // of the threads that are taken to be running
    struct map track_numbers;       // thread -> index + 1
};

// Before any session starts. From now on the recorder waits for cpu_writer_settle. `writer` must not move.
void cpu_writer_init(struct cpu_writer *writer, struct recorder *recorder, bool with_mirrors);

void cpu_writer_deinit(struct cpu_writer *writer);

// Only after recorder_begin.
void cpu_writer_add(struct cpu_writer *writer, struct cpu_stretch stretch);

// For time that is known only from a thread's accounts.
void cpu_writer_add_label(struct cpu_writer *writer, uint64_t thread, struct method label, int64_t start_ns,
                          int64_t cpu_ns);

// No later stretch starts before `time_ns`. INT64_MAX ends it all.
void cpu_writer_settle(struct cpu_writer *writer, int64_t time_ns);
