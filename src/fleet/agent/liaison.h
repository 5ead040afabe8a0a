// The agent's talk with its hub: it enrols if its token is for that, and then checks in for ever.
//
// The token that enrolment gives is kept only in memory. Enrolling again under the same name replaces it.
#pragma once
#include "base/messenger.h"
#include "fleet/agent/census.h"
#include "fleet/client.h"

// Each comes from the loop, and none may destroy the liaison.
struct liaison_listener {
    void *context;
    const struct census *(*census)(void *context);

    // The hub answers, for the first time or again. With NULL, the last client must no longer be used.
    void (*reached)(void *context, struct hub_client *client);
    void (*schedules)(void *context, const struct assignment *schedules, size_t count); // all, at each check-in
    void (*order)(void *context, const struct assignment *order);                       // each once
    void (*dismissed)(void *context, struct error *err); // the token is refused; takes over `err`
    struct messenger messenger;
};

// What is pointed to is borrowed for the liaison's life.
struct liaison_options {
    struct hub_address address;
    const char *name; // to enrol under
    const struct fields *labels;
};

struct liaison;
struct error *liaison_create(struct loop *loop, const struct liaison_options *options,
                             const struct liaison_listener *listener, struct liaison **out);
void liaison_destroy(struct liaison *liaison);

// Tells the hub as soon as it can be reached. Of each schedule and order, only the latest is kept until then.
void liaison_report(struct liaison *liaison, const struct assignment_origin *origin, const char *message);

// Checks in without waiting for the time.
void liaison_hurry(struct liaison *liaison);
