// What each thread was doing over the last few seconds, for samples that arrive after their time.
//
// A zeroed history with `forget` set is empty and ready.
#pragma once
#include "base/array.h"
#include "base/map.h"

struct stint {
    int64_t start_ns;
    void *task;   // or NULL
    bool is_held; // by a lock or a collection
};

struct stint_list {
    struct stint *items;
    size_t count, capacity;
};

struct thread_history {
    void (*forget)(void *context, void *task); // once for each stint with a task, when it is dropped
    void *context;
    bool keeps_past; // else only what each thread does now
    ARRAY(struct stint_list) threads;
    struct map thread_numbers; // thread -> index + 1
    size_t count, count_after_sweep;
};

// Forgets every stint, and leaves the history ready.
void thread_history_deinit(struct thread_history *history);

// In time order.
void thread_history_add(struct thread_history *history, uint64_t thread, struct stint stint);

// The stint at that time, or a zeroed one. `*out_end_ns` is when the next begins, or INT64_MAX.
struct stint thread_history_find(const struct thread_history *history, uint64_t thread, int64_t time_ns,
                                 int64_t *out_end_ns);
