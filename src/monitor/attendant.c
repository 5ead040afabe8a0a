#include "monitor/attendant.h"

#include "base/text.h"
#include "monitor/processes/filter.h"
#include "monitor/watch/exception_log.h"
#include "monitor/watch/gauges.h"

#define RETRY_NS (5 * NS_PER_SECOND)
// However its Startup rules fare, a process waits no longer.
#define LONGEST_HOLD_NS (30 * NS_PER_SECOND)

struct rule_list {
    struct rule **items;
    size_t count, capacity;
};

struct attendant {
    struct site *site;
    struct subject *subject;
    struct watch *tick;
    int64_t began_ns;
    struct rule_list rules;
    size_t finished; // rules, when the sessions were last adjusted

    struct gauges *gauges;
    struct buffer gauged; // what they were asked for
    int64_t retry_ns;     // when to open them again; or 0
    struct counter_choice published;
    struct metrics metrics;

    struct request_watch *requests;
    bool wants_exceptions;
};

static void deliver(void *context, enum message_kind kind, const char *text)
{
    const struct attendant *attendant = context;
    journal_say(&attendant->site->journal, kind == MESSAGE_WARNING ? LOG_WARNING : LOG_INFORMATION, "%s (pid %d): %s",
                attendant->subject->id.app, attendant->subject->id.pid, text);
}

static bool is_default(const struct attendant *attendant)
{
    return filters_match(setting_find(attendant->site->config->root, "DefaultProcess:Filters"), attendant->subject);
}

static void resume_if_free(void *context)
{
    struct attendant *attendant = context;
    array_each (rule, &attendant->rules)
        if (rule_holds_process(*rule))
            return;
    subject_resume(attendant->subject);
}

static bool applies(const struct rule_plan *plan, const struct subject *subject)
{
    array_each (filter, &plan->filters)
        if (!filter_matches(*filter, subject))
            return false;
    return true;
}

static struct rule *take_same(struct rule_list *rules, const struct rule_plan *plan)
{
    array_each (rule, rules) {
        const struct buffer *definition = *rule ? &rule_plan(*rule)->definition : NULL;
        if (definition && definition->size == plan->definition.size &&
            memcmp(definition->data, plan->definition.data, definition->size) == 0)
            return STEAL(*rule);
    }
    return NULL;
}

static void drop_rules(struct rule_list *rules)
{
    array_each (rule, rules)
        rule_destroy(*rule);
    array_deinit(rules);
}

static void adjust_rules(struct attendant *attendant)
{
    struct rule_list old = attendant->rules;
    attendant->rules = (struct rule_list){0};
    array_each (plan, &attendant->site->config->rules) {
        struct rule *rule = take_same(&old, plan);
        if (!rule && applies(plan, attendant->subject))
            rule = rule_create(attendant->site, plan, attendant->subject, resume_if_free, attendant);
        if (rule)
            *array_push(&attendant->rules) = rule;
    }
    drop_rules(&old);
}

static void on_reading(void *context, const struct reading *reading)
{
    struct attendant *attendant = context;
    if (attendant->published.wishes.count && counter_choice_accepts(&attendant->published, reading) &&
        !metrics_take(&attendant->metrics, &attendant->subject->id, reading))
        messenger_say(&(struct messenger){deliver, attendant}, MESSAGE_WARNING,
                      "it has more than %d series, and /metrics leaves out the rest; choose fewer under Metrics",
                      METRICS_MAX_SERIES);
    array_each (rule, &attendant->rules)
        rule_take_reading(*rule, reading);
}

static void on_gauges_ended(void *context, struct error *err)
{
    struct attendant *attendant = context;
    gauges_destroy(STEAL(attendant->gauges));
    attendant->gauged.size = 0;
    attendant->retry_ns = clock_monotonic_ns() + RETRY_NS;
    if (err)
        journal_fail(&attendant->site->journal, LOG_WARNING, err, "no counters of pid %d for now",
                     attendant->subject->id.pid);
}

static void choose_counters(struct attendant *attendant, struct counter_choice *choice)
{
    const struct setting *metrics = setting_find(attendant->site->config->root, "Metrics");
    counter_choice_deinit(&attendant->published);
    attendant->published = (struct counter_choice){0};
    if (attendant->site->has_metrics && is_default(attendant)) {
        gauges_choose(&attendant->published, metrics);
        gauges_choose(choice, metrics);
    } else {
        metrics_deinit(&attendant->metrics);
    }
    array_each (rule, &attendant->rules) {
        const struct trigger_plan *trigger = &rule_plan(*rule)->trigger;
        if (trigger->source && !rule_is_finished(*rule))
            (trigger->kind == TRIGGER_METER ? gauges_choose_instrument : gauges_choose_counter)(choice, trigger->source,
                                                                                                trigger->name);
    }
}

// Whether `choice` has a wish for all of the provider that `wish` names a part of.
static bool is_covered(const struct counter_choice *choice, const struct counter_wish *wish)
{
    array_each (other, &choice->wishes)
        if (wish->name && !other->name && other->may_be_meter == wish->may_be_meter &&
            text_equal(other->provider, wish->provider))
            return true;
    return false;
}

static void adjust_gauges(struct attendant *attendant)
{
    const struct setting *global = setting_find(attendant->site->config->root, "GlobalCounter");
    SCOPED(counter_choice) struct counter_choice choice = {0};
    SCOPED(buffer) struct buffer wanted = {0};
    choose_counters(attendant, &choice);
    setting_put_json(global, &(struct json){&wanted});
    array_each (wish, &choice.wishes)
        if (!is_covered(&choice, wish))
            buffer_printf(&wanted, "%d%s\\%s,", wish->may_be_meter, wish->provider, wish->name ? wish->name : "");
    attendant->retry_ns = 0;
    if (text_equal(buffer_text(&wanted), buffer_text(&attendant->gauged)))
        return;
    gauges_destroy(STEAL(attendant->gauges));
    attendant->gauged.size = 0;
    buffer_puts(&attendant->gauged, buffer_text(&wanted));
    struct counter_watch_listener listener = {attendant, on_reading, on_gauges_ended,
                                              .messenger = {deliver, attendant}};
    struct error *err = gauges_create(attendant->site->loop, &attendant->subject->runtime, &choice, global, &listener,
                                      &attendant->gauges);
    if (err)
        on_gauges_ended(attendant, err);
}

static void on_request(void *context, const struct web_request *request)
{
    array_each (rule, &((struct attendant *)context)->rules)
        rule_take_request(*rule, request);
}

static void on_gap(void *context)
{
    array_each (rule, &((struct attendant *)context)->rules)
        rule_forget_requests(*rule);
}

static void adjust_requests(struct attendant *attendant)
{
    bool is_wanted = false;
    array_each (rule, &attendant->rules)
        is_wanted |= rule_plan(*rule)->trigger.kind >= TRIGGER_REQUEST_COUNT && !rule_is_finished(*rule);
    if (!is_wanted)
        request_watch_destroy(STEAL(attendant->requests));
    else if (!attendant->requests)
        attendant->requests =
            request_watch_create(attendant->subject, &(struct request_listener){attendant, on_request, on_gap});
}

static void adjust_exceptions(struct attendant *attendant)
{
    struct subject *subject = attendant->subject;
    const struct config *config = attendant->site->config;
    const struct setting *features = setting_find(config->root, "InProcessFeatures");
    const struct setting *settings = setting_find(features, "Exceptions");
    bool is_asked_for = setting_bool(features, "Enabled", false) || setting_bool(settings, "Enabled", false);
    bool is_wanted = attendant->wants_exceptions ||
                     (setting_bool(settings, "CollectOnStartup", true) && (is_asked_for || is_default(attendant)));
    array_each (rule, &attendant->rules)
        array_each (action, &rule_plan(*rule)->actions)
            is_wanted |= action->kind == ACTION_COLLECT && action->order == ORDER_EXCEPTIONS;
    if (!is_wanted || !config_allows(config, "Exceptions")) {
        exception_log_destroy(STEAL(subject->exceptions));
        return;
    }
    if (!subject->exceptions)
        subject->exceptions = exception_log_create(subject, (struct messenger){deliver, attendant});
    exception_log_configure(subject->exceptions, settings);
}

// A runtime takes commands in their order, so the sessions are open before it goes on.
void attendant_adjust(struct attendant *attendant)
{
    adjust_rules(attendant);
    adjust_gauges(attendant);
    adjust_requests(attendant);
    adjust_exceptions(attendant);
    resume_if_free(attendant);
}

static void on_tick(void *context)
{
    struct attendant *attendant = context;
    int64_t now_ns = clock_monotonic_ns();
    size_t finished = 0;
    array_each (rule, &attendant->rules) {
        rule_tick(*rule);
        finished += rule_is_finished(*rule);
    }
    if (finished != attendant->finished || (attendant->retry_ns && now_ns >= attendant->retry_ns)) {
        adjust_gauges(attendant);
        adjust_requests(attendant);
    }
    attendant->finished = finished;
    if (attendant->subject->is_held && now_ns - attendant->began_ns > LONGEST_HOLD_NS) {
        deliver(attendant, MESSAGE_WARNING, "it has waited 30 s for the actions of its Startup rules, and goes on");
        subject_resume(attendant->subject);
    }
}

struct attendant *attendant_create(struct site *site, struct subject *subject)
{
    struct attendant *attendant = subject->attendant = NEW(struct attendant);
    *attendant = (struct attendant){site, subject, watch_period(site->loop, NS_PER_SECOND, on_tick, attendant),
                                    clock_monotonic_ns()};
    attendant_adjust(attendant);
    return attendant;
}

void attendant_destroy(struct attendant *attendant)
{
    if (!attendant)
        return;
    attendant->subject->attendant = NULL;
    drop_rules(&attendant->rules);
    gauges_destroy(attendant->gauges);
    request_watch_destroy(attendant->requests);
    exception_log_destroy(STEAL(attendant->subject->exceptions));
    counter_choice_deinit(&attendant->published);
    metrics_deinit(&attendant->metrics);
    buffer_deinit(&attendant->gauged);
    watch_destroy(attendant->tick);
    free(attendant);
}

void attendant_keep_exceptions(struct attendant *attendant)
{
    attendant->wants_exceptions = true;
    adjust_exceptions(attendant);
}

const struct metrics *attendant_metrics(const struct attendant *attendant)
{
    return &attendant->metrics;
}

struct rule *attendant_rule(const struct attendant *attendant, size_t index)
{
    return index < attendant->rules.count ? attendant->rules.items[index] : NULL;
}
