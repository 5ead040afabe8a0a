// For views that gather from cpu_samples_listen or thread_samples_listen.
#pragma once
#include "analysis/stack_view.h"
#include "decode/cpu_samples.h"

struct thread_time {
    double waiting_ms;      // of the runtime's samples, in known waits
    enum cpu_source source; // the worst among the samples
};

// In place of stack_view_name. With `drops_waits`, what remains is CPU time, whatever its source.
struct thread_time thread_time_name(struct stack_view *view, const char *name, bool drops_waits);
