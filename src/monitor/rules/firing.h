// One run through a rule's actions. The site owns it, and it goes on when its rule or its process has gone.
//
// Each action begins once the one before has begun; or has ended, if that waits for completion or its result is needed.
// After a failure, no more begin.
#pragma once
#include "monitor/config.h"
#include "monitor/operation.h"

// Both come from the loop, in this order. After `ended` the firing must not be used.
struct firing_observer {
    void *context;
    void (*begun)(void *context); // every action has begun that ever will
    void (*ended)(void *context);
};

struct firing;

// `standing` has a place for each action, with the trace that stands by for it or NULL. It takes those over.
struct firing *firing_create(struct site *site, struct config *config, const struct rule_plan *plan,
                             struct subject *subject, struct operation **standing, struct firing_observer observer);
void firing_disown(struct firing *firing);

void firings_destroy(struct site *site);
