// The frame of a task on a live process: finds or launches the target, hands it over, and sees a launched command out.
#pragma once
#include "target/target.h"

// Each comes from the loop, and none may destroy the visit.
struct visit_listener {
    void *context;
    // Begins the work, which calls visit_end in its time. An error ends the visit.
    struct error *(*found)(void *context, struct runtime *runtime);
    void (*done)(void *context, struct error *err); // takes over `err`
    struct messenger messenger;
};

struct visit;
struct error *visit_create(struct loop *loop, const struct target_spec *spec, const struct visit_listener *listener,
                           struct visit **out);
void visit_destroy(struct visit *visit);

// The work is over. Takes over `err`; only the first call counts. A launched command is asked to end, unless the work
// ended because its app did.
void visit_end(struct visit *visit, struct error *err, bool app_ended);

// The user wants to stop. Returns whether work is going on, which the caller then has to stop.
bool visit_interrupt(struct visit *visit);

void visit_kill_command(struct visit *visit);

// Whether a launched command ended by itself, and how.
bool visit_exit_code(const struct visit *visit, int *out);
