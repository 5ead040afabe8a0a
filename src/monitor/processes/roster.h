// The processes that the monitor serves, as they come and go: those that it finds, or those that connect to its port.
#pragma once
#include "monitor/processes/subject.h"

// Each comes from the loop, or from roster_refresh.
struct roster_listener {
    void *context;
    // It has said who it is, or has more to say now that it runs. One that `is_held` waits for subject_resume.
    void (*learned)(void *context, struct subject *subject);
    void (*left)(void *context, struct subject *subject);
    struct messenger messenger;
};

struct roster;

// With `port_path`, listen mode. Release every subject before the roster is destroyed.
struct error *roster_create(struct loop *loop, const char *port_path, const struct roster_listener *listener,
                            struct roster **out);
void roster_destroy(struct roster *roster);

// Looks now, and not only at the next second.
void roster_refresh(struct roster *roster);

// Whether a process that has just come is yet to say who it is.
bool roster_awaits_answer(const struct roster *roster);

// Steps through those that are known: `*position` starts at 0. Returns NULL at the end.
struct subject *roster_next(const struct roster *roster, size_t *position);
