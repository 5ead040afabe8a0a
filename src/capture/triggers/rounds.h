// When to do a piece of work on a process, such as a recording or a snapshot: at once, whenever a condition holds, or
// by the clock; once or several times.
#pragma once
#include "capture/triggers/trigger.h"

enum { ROUNDS_UNSET = -1, ROUNDS_ENDLESS = 0 };

struct rounds_options {
    const struct conditions *start_when; // may be empty; borrowed for the life of the rounds
    int64_t repeat;                      // unset, it is endless with `every_ns` and else 1
    int64_t every_ns;                    // from one beginning to the next; or 0
    int64_t cooldown_ns;                 // from an end until the conditions count again
};

// Refuses what makes no sense together. `has_own_cue` if the work waits for a condition itself.
struct error *rounds_check(const struct rounds_options *options, bool has_own_cue);

// Whether there may be more than one.
bool rounds_are_series(const struct rounds_options *options);

// Each comes from the loop. None may destroy the rounds.
struct rounds_listener {
    void *context;
    // Optional: the conditions are being watched, or the next round is `delay_ns` away.
    void (*waiting)(void *context, int64_t delay_ns);
    // The work is to begin, and to call rounds_next at its end. Both are NULL unless a condition is the cause.
    void (*begin)(void *context, const struct condition *condition, const char *evidence);
    // No round is going on, and none will come. Takes over `err`.
    void (*ended)(void *context, struct error *err, bool process_exited);
    struct messenger messenger;
};

struct rounds;
struct rounds *rounds_create(struct loop *loop, struct runtime *runtime, const struct rounds_options *options,
                             int64_t timeout_ns, const struct rounds_listener *listener);
void rounds_destroy(struct rounds *rounds);

void rounds_next(struct rounds *rounds);

// No further round begins.
void rounds_stop(struct rounds *rounds);
