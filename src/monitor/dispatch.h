// Starts the worker that carries out an order: one of our own commands where there is one, and otherwise `monitor
// work`.
#pragma once
#include "jobs/worker.h"
#include "monitor/order.h"
#include "monitor/processes/subject.h"
#include "monitor/site.h"

struct order {
    enum order_kind kind;
    struct subject *subject;
    const struct setting *settings; // or NULL
    const char *rule;               // that gives it; or NULL
    size_t action;                  // of that rule
    const char *action_name;        // or NULL
};

// `*out_tells_start`: whether WORK_STARTED will come.
struct error *dispatch_order(struct site *site, const struct order *order, const struct worker_listener *listener,
                             struct worker **out, bool *out_tells_start);

// How long it may take from its start, with a slow reader; or 0.
int64_t dispatch_time_limit_ns(const struct order *order);
