// One collection rule at work on one process: its trigger, its limits and its state.
#pragma once
#include "monitor/rules/firing.h"
#include "monitor/rules/sensor.h"

struct rule;

// `released` is called, from the loop, when a Startup rule no longer needs the process to wait.
struct rule *rule_create(struct site *site, const struct rule_plan *plan, struct subject *subject,
                         void (*released)(void *context), void *context);

// Actions that are under way go on.
void rule_destroy(struct rule *rule);

const struct rule_plan *rule_plan(const struct rule *rule);
bool rule_is_finished(const struct rule *rule);
bool rule_holds_process(const struct rule *rule);

void rule_take_reading(struct rule *rule, const struct reading *reading);
void rule_take_request(struct rule *rule, const struct web_request *request);
void rule_forget_requests(struct rule *rule);

// About each second.
void rule_tick(struct rule *rule);

// An object, as /collectionrules has it.
void rule_describe(struct rule *rule, bool in_detail, struct json *json);
