#include "monitor/rules/rule.h"

#include <inttypes.h>

// After a trace that stood by has failed.
#define STAND_BY_PAUSE_NS (30 * NS_PER_SECOND)

struct rule {
    struct site *site;
    struct config *config;
    const struct rule_plan *plan;
    struct subject *subject;
    void (*released)(void *context);
    void *context;
    struct sensor sensor;
    struct firing *firing;
    struct operation **standing; // by action
    int64_t began_ns, stood_by_ns;
    int64_t firings;
    ARRAY(int64_t) recent_ns; // the firings within the window of its limit
    bool holds_process;
};

static int64_t count_recent(struct rule *rule)
{
    size_t kept = 0;
    array_each (time_ns, &rule->recent_ns)
        if (clock_monotonic_ns() - *time_ns < rule->plan->window_ns)
            rule->recent_ns.items[kept++] = *time_ns;
    rule->recent_ns.count = kept;
    return rule->plan->window_ns ? (int64_t)kept : rule->firings;
}

static int64_t time_left_ns(const struct rule *rule)
{
    return rule->began_ns + rule->plan->duration_ns - clock_monotonic_ns();
}

// Why it will never fire again, or NULL.
static const char *final_reason(const struct rule *rule)
{
    if (rule->plan->trigger.kind == TRIGGER_STARTUP)
        return "A Startup trigger fires only once.";
    if (!rule->plan->window_ns && rule->firings >= rule->plan->action_count)
        return "The rule has fired as often as its ActionCount allows.";
    return rule->plan->duration_ns && time_left_ns(rule) <= 0 ? "The rule's RuleDuration has passed." : NULL;
}

bool rule_is_finished(const struct rule *rule)
{
    return final_reason(rule);
}

static void on_begun(void *context)
{
    struct rule *rule = context;
    rule->holds_process = false;
    rule->released(rule->context);
}

// What led up to a firing, or happened during it, does not count towards the next.
static void on_ended(void *context)
{
    struct rule *rule = context;
    rule->firing = NULL;
    rule->stood_by_ns = 0;
    sensor_reset(&rule->sensor);
}

static void fire(struct rule *rule)
{
    const struct subject_identity *id = &rule->subject->id;
    if (count_recent(rule) >= rule->plan->action_count) {
        journal_say(&rule->site->journal, LOG_DEBUG, "rule %s is throttled for %s (pid %d)", rule->plan->name, id->app,
                    id->pid);
        return;
    }
    journal_say(&rule->site->journal, LOG_INFORMATION, "rule %s fired for %s (pid %d)", rule->plan->name, id->app,
                id->pid);
    rule->firings++;
    *array_push(&rule->recent_ns) = clock_monotonic_ns();
    rule->firing = firing_create(rule->site, rule->config, rule->plan, rule->subject, rule->standing,
                                 (struct firing_observer){rule, on_begun, on_ended});
}

static bool is_listening(const struct rule *rule)
{
    return !rule->firing && !rule_is_finished(rule);
}

void rule_take_reading(struct rule *rule, const struct reading *reading)
{
    if (is_listening(rule) && sensor_take_reading(&rule->sensor, reading, clock_monotonic_ns()))
        fire(rule);
}

// The sensor hears of each, so that it knows which are still running.
void rule_take_request(struct rule *rule, const struct web_request *request)
{
    if (sensor_take_request(&rule->sensor, request, clock_monotonic_ns()) && is_listening(rule))
        fire(rule);
}

void rule_forget_requests(struct rule *rule)
{
    sensor_forget_requests(&rule->sensor);
}

static void on_standing_lost(void *context, const char *location)
{
    (void)location;
    *(struct operation **)context = NULL;
}

static void stand_by(struct rule *rule)
{
    if (rule->subject->is_held || (rule->stood_by_ns && clock_monotonic_ns() - rule->stood_by_ns < STAND_BY_PAUSE_NS))
        return;
    rule->stood_by_ns = clock_monotonic_ns();
    for (size_t i = 0; i < rule->plan->actions.count; i++) {
        const struct action_plan *action = &rule->plan->actions.items[i];
        if (rule->standing[i] || action->kind != ACTION_COLLECT || action->order != ORDER_TRACE ||
            !setting_find(action->settings, "PreTriggerDuration"))
            continue;
        struct order order = {ORDER_TRACE, rule->subject, action->settings, rule->plan->name, i, action->name};
        struct error *err = operation_create(rule->site, &order, &rule->standing[i]);
        if (err)
            journal_fail(&rule->site->journal, LOG_ERROR, err, "rule %s cannot record ahead", rule->plan->name);
        else
            operation_observe(rule->standing[i],
                              (struct operation_observer){(void *)&rule->standing[i], .ended = on_standing_lost});
    }
}

static void stand_down(struct rule *rule)
{
    for (size_t i = 0; i < rule->plan->actions.count; i++)
        if (rule->standing[i])
            operation_cancel(rule->standing[i]);
}

void rule_tick(struct rule *rule)
{
    if (!is_listening(rule))
        stand_down(rule);
    else if (sensor_take_time(&rule->sensor, clock_monotonic_ns()))
        fire(rule);
    else
        stand_by(rule);
}

struct rule *rule_create(struct site *site, const struct rule_plan *plan, struct subject *subject,
                         void (*released)(void *context), void *context)
{
    struct rule *rule = NEW(struct rule);
    *rule = (struct rule){
        site,
        config_retain(site->config),
        plan,
        subject,
        released,
        context,
        {&plan->trigger},
        .standing = (struct operation **)xcalloc(plan->actions.count + 1, sizeof(struct operation *)),
        .began_ns = clock_monotonic_ns(),
        .holds_process = plan->trigger.kind == TRIGGER_STARTUP,
    };
    if (rule->holds_process)
        fire(rule);
    return rule;
}

void rule_destroy(struct rule *rule)
{
    if (!rule)
        return;
    firing_disown(rule->firing);
    stand_down(rule);
    sensor_deinit(&rule->sensor);
    array_deinit(&rule->recent_ns);
    config_release(rule->config);
    free((void *)rule->standing);
    free(rule);
}

const struct rule_plan *rule_plan(const struct rule *rule)
{
    return rule->plan;
}

bool rule_holds_process(const struct rule *rule)
{
    return rule->holds_process;
}

// As a TimeSpan, in whole seconds; null for none.
static void put_span(struct json *json, const char *key, int64_t ns)
{
    int64_t seconds = (ns + NS_PER_SECOND - 1) / NS_PER_SECOND;
    SCOPED(buffer) struct buffer text = {0};
    if (seconds >= 86400)
        buffer_printf(&text, "%" PRId64 ".", seconds / 86400);
    buffer_printf(&text, "%02d:%02d:%02d", (int)(seconds / 3600 % 24), (int)(seconds / 60 % 60), (int)(seconds % 60));
    json_text_member(json, key, ns > 0 ? buffer_text(&text) : NULL);
}

void rule_describe(struct rule *rule, bool in_detail, struct json *json)
{
    const struct rule_plan *plan = rule->plan;
    int64_t recent = count_recent(rule);
    bool is_throttled = is_listening(rule) && recent >= plan->action_count;
    const char *state = "Running", *reason = "The rule waits for its trigger.";
    if (rule->firing)
        state = "ActionExecuting", reason = "The rule has fired, and its actions are under way.";
    else if (final_reason(rule))
        state = "Finished", reason = final_reason(rule);
    else if (is_throttled)
        state = "Throttled", reason = "The rule has reached its ActionCount within its sliding window.";
    json_open(json, '{');
    json_text_member(json, "state", state);
    json_text_member(json, "stateReason", reason);
    if (in_detail) {
        json_integer_member(json, "lifetimeOccurrences", rule->firings);
        json_integer_member(json, "slidingWindowOccurrences", recent);
        json_integer_member(json, "actionCountLimit", plan->action_count);
        put_span(json, "actionCountSlidingWindowDurationLimit", plan->window_ns);
        put_span(json, "slidingWindowDurationCountdown",
                 is_throttled ? *array_at(&rule->recent_ns, 0) + plan->window_ns - clock_monotonic_ns() : 0);
        put_span(json, "ruleFinishedCountdown", plan->duration_ns && !final_reason(rule) ? time_left_ns(rule) : 0);
    }
    json_close(json, '}');
}
