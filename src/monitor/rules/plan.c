#include "monitor/rules/plan.h"

#include <math.h>

#include "base/text.h"
#include "monitor/processes/filter.h"
#include "monitor/rules/tokens.h"
#include "monitor/watch/gauges.h"

// clang-format off
#define WINDOW {"SlidingWindowDuration", SETTING_DURATION, .min = 1, .max = 86400}
#define COUNT(name) {name, SETTING_INTEGER, .min = 1, .max = INT32_MAX}
#define THRESHOLDS(most) {"GreaterThan", SETTING_NUMBER, .max = (most)}, {"LessThan", SETTING_NUMBER, .max = (most)}
#define PATHS {"IncludePaths", SETTING_TEXT, SETTING_MANY}, {"ExcludePaths", SETTING_TEXT, SETTING_MANY}
#define NEEDED(name) {name, SETTING_TEXT, SETTING_REQUIRED}
#define MEMBERS(...) (const struct setting_spec[]){__VA_ARGS__, {0}}

static const struct setting_spec no_settings[] = {{0}};

static const struct trigger_type {
    const char *name;
    enum trigger_kind kind;
    const struct setting_spec *settings;
    const char *counter; // of System.Runtime
    double usual_above;
} trigger_types[] = {
    {"Startup", TRIGGER_STARTUP, no_settings},
    {"EventCounter", TRIGGER_COUNTER, MEMBERS(NEEDED("ProviderName"), NEEDED("CounterName"), THRESHOLDS(0), WINDOW)},
    {"EventMeter", TRIGGER_METER,
     MEMBERS(NEEDED("MeterName"), NEEDED("InstrumentName"), THRESHOLDS(0), WINDOW,
             {"HistogramPercentile", SETTING_INTEGER, .max = 100})},
    {"CPUUsage", TRIGGER_COUNTER, MEMBERS(THRESHOLDS(100), WINDOW), "cpu-usage", 50},
    {"GCHeapSize", TRIGGER_COUNTER, MEMBERS(THRESHOLDS(1e15), WINDOW), "gc-heap-size", 10},
    {"ThreadpoolQueueLength", TRIGGER_COUNTER, MEMBERS(THRESHOLDS(1e15), WINDOW), "threadpool-queue-length", 200},
    {"ExceptionRate", TRIGGER_EXCEPTION_RATE, MEMBERS({"GreaterThan", SETTING_NUMBER, .max = 1e9}, WINDOW),
     "exception-count", 10},
    {"AspNetRequestCount", TRIGGER_REQUEST_COUNT, MEMBERS(COUNT("RequestCount"), WINDOW, PATHS)},
    {"AspNetRequestDuration", TRIGGER_REQUEST_DURATION,
     MEMBERS(COUNT("RequestCount"), {"RequestDuration", SETTING_DURATION, .max = 3600}, WINDOW, PATHS)},
    {"AspNetResponseStatus", TRIGGER_RESPONSE_STATUS,
     MEMBERS({"StatusCodes", SETTING_TEXT, SETTING_MANY | SETTING_REQUIRED}, COUNT("ResponseCount"), WINDOW, PATHS)},
};

static const struct action_type {
    const char *name;
    enum action_kind kind;
    const struct setting_spec *settings;
} other_actions[] = {
    {"Execute", ACTION_EXECUTE,
     MEMBERS(NEEDED("Path"), {"Arguments", SETTING_TEXT, SETTING_SECRET}, {"IgnoreExitCode", SETTING_BOOL})},
    {"SetEnvironmentVariable", ACTION_SET_VARIABLE, MEMBERS(NEEDED("Name"), {"Value", SETTING_TEXT, SETTING_SECRET})},
    {"GetEnvironmentVariable", ACTION_GET_VARIABLE, MEMBERS(NEEDED("Name"))},
};

static const struct setting_spec trigger_settings[] = {NEEDED("Type"), {"Settings", SETTING_ANY}, {0}};

static const struct setting_spec action_settings[] = {
    NEEDED("Type"), {"Name", SETTING_TEXT}, {"Settings", SETTING_ANY}, {"WaitForCompletion", SETTING_BOOL}, {0},
};

static const struct setting_spec limit_settings[] = {
    COUNT("ActionCount"),
    {"ActionCountSlidingWindowDuration", SETTING_DURATION, .min = 1, .max = 86400},
    {"RuleDuration", SETTING_DURATION, .min = 1, .max = 365 * 86400},
    {0},
};

const struct setting_spec rule_settings[] = {
    {"Filters", SETTING_SECTION, SETTING_MANY | SETTING_OR_TEXT, filter_settings},
    {"Trigger", SETTING_SECTION, SETTING_REQUIRED | SETTING_OR_TEXT, trigger_settings},
    {"Actions", SETTING_SECTION, SETTING_MANY | SETTING_OR_TEXT, action_settings},
    {"Limits", SETTING_SECTION, SETTING_OR_TEXT, limit_settings},
    {0},
};

const struct setting_spec rule_default_settings[] = {
    {"Triggers", SETTING_SECTION, .members = MEMBERS(COUNT("RequestCount"), COUNT("ResponseCount"), WINDOW)},
    {"Actions", SETTING_SECTION, .members = MEMBERS({"Egress", SETTING_TEXT})},
    {"Limits", SETTING_SECTION, .members = limit_settings},
    {0},
};

const struct setting_spec rule_template_settings[] = {
    {"CollectionRuleFilters", SETTING_SECTION, SETTING_MANY, filter_settings},
    {"CollectionRuleTriggers", SETTING_SECTION, SETTING_MANY, trigger_settings},
    {"CollectionRuleActions", SETTING_SECTION, SETTING_MANY, action_settings},
    {"CollectionRuleLimits", SETTING_SECTION, SETTING_MANY, limit_settings},
    {0},
};
// clang-format on

struct reader {
    struct setting *templates, *defaults;
    const struct messenger *messenger;
};

// A part of a rule is given in place, or as the name of a template.
static struct error *resolve(const struct reader *reader, struct rule_plan *plan, const char *shelf,
                             struct setting *given, struct setting **out)
{
    const char *name = setting_text(given, "", NULL);
    *out = name ? setting_find(setting_find(reader->templates, shelf), name) : given;
    if (name && !*out)
        return setting_error(given, "there is no template '%s' under Templates:%s", name, shelf);
    setting_put_json(*out, &(struct json){&plan->definition});
    return NULL;
}

// Where there are no settings, what they lack is said of their owner.
static struct error *check_settings(const struct reader *reader, struct setting *owner,
                                    const struct setting_spec *specs)
{
    struct setting *settings = setting_find(owner, "Settings");
    if (setting_text(settings, "", NULL))
        return setting_error(settings, "a section belongs here, not a value");
    for (const struct setting_spec *spec = specs; !settings && spec->name; spec++)
        if (spec->flags & SETTING_REQUIRED)
            return setting_error(owner, "Settings:%s is missing", spec->name);
    return settings_check(settings, specs, reader->messenger);
}

static struct error *unknown_type(const struct setting *owner, const char *what, const struct suggestion *near)
{
    const struct setting *type = setting_find(owner, "Type");
    struct error *err = setting_error(type ? type : owner, "there is no %s '%.80s'", what, near->typed);
    return near->best ? error_hint(err, "did you mean %s?", near->best) : err;
}

bool status_range_parse(const char *text, unsigned *out_low, unsigned *out_high)
{
    char *end;
    unsigned long low = strtoul(text, &end, 10), high = *end == '-' ? strtoul(end + 1, &end, 10) : low;
    *out_low = (unsigned)low;
    *out_high = (unsigned)high;
    return !*end && low >= 100 && low <= high && high <= 599;
}

static struct error *read_thresholds(const struct trigger_type *type, const struct setting *owner,
                                     struct trigger_plan *out)
{
    const struct setting *settings = out->settings;
    const char *source_key = type->kind == TRIGGER_METER ? "MeterName" : "ProviderName";
    const char *name_key = type->kind == TRIGGER_METER ? "InstrumentName" : "CounterName";
    out->source = type->counter ? "System.Runtime" : setting_text(settings, source_key, "");
    out->name = type->counter ? type->counter : setting_text(settings, name_key, "");
    out->below = setting_number(settings, "LessThan", NAN);
    out->above = setting_number(settings, "GreaterThan", type->counter && isnan(out->below) ? type->usual_above : NAN);
    out->percentile = setting_integer(settings, "HistogramPercentile", -1);
    if (isnan(out->above) && isnan(out->below))
        return setting_error(owner, "it needs GreaterThan or LessThan in its Settings");
    if (out->above >= out->below)
        return setting_error(settings, "GreaterThan has to be less than LessThan");
    if (out->percentile >= 0 && out->percentile != 50 && out->percentile != 95 && out->percentile != 99)
        return setting_error(setting_find(settings, "HistogramPercentile"), "the runtime gives only 50, 95 and 99");
    TRY(gauges_check_names(setting_find(settings, source_key)));
    return gauges_check_names(setting_find(settings, name_key));
}

static struct error *read_requests(const struct reader *reader, const struct setting *owner, struct trigger_plan *out)
{
    const char *key = out->kind == TRIGGER_RESPONSE_STATUS ? "ResponseCount" : "RequestCount";
    out->count =
        setting_integer(out->settings, key, setting_integer(setting_find(reader->defaults, "Triggers"), key, 0));
    out->slow_ns = setting_duration_ns(out->settings, "RequestDuration", 5 * NS_PER_SECOND);
    if (!out->count)
        return setting_error(owner, "it needs %s, in its Settings or under CollectionRuleDefaults:Triggers", key);
    setting_each (range, setting_find(out->settings, "StatusCodes"))
        if (!status_range_parse(setting_text(range, "", ""), &(unsigned){0}, &(unsigned){0}))
            return setting_error(range, "it is neither a status such as 404 nor a range such as 500-599");
    return NULL;
}

static struct error *read_trigger(const struct reader *reader, struct setting *owner, struct trigger_plan *out)
{
    struct suggestion near = {.typed = setting_text(owner, "Type", "")};
    const struct trigger_type *type = NULL;
    for (size_t i = 0; i < COUNT_OF(trigger_types); i++) {
        type = text_same(trigger_types[i].name, near.typed) ? &trigger_types[i] : type;
        suggestion_offer(&near, trigger_types[i].name);
    }
    if (!type)
        return unknown_type(owner, "trigger", &near);
    TRY(check_settings(reader, owner, type->settings));
    int64_t usual_ns = setting_duration_ns(reader->defaults, "Triggers:SlidingWindowDuration", 60 * NS_PER_SECOND);
    *out = (struct trigger_plan){type->kind, setting_find(owner, "Settings"),
                                 setting_duration_ns(owner, "Settings:SlidingWindowDuration", usual_ns)};
    if (type->kind == TRIGGER_STARTUP)
        return NULL;
    return type->kind >= TRIGGER_REQUEST_COUNT ? read_requests(reader, owner, out) : read_thresholds(type, owner, out);
}

static struct error *read_collection(const struct reader *reader, struct setting *owner, struct action_plan *out)
{
    TRY(check_settings(reader, owner, order_types[out->order].settings));
    if (!out->settings && out->order == ORDER_TRACE)
        return setting_error(owner, "a trace needs Settings:Profile or Settings:Providers");
    TRY(order_check(out->order, out->settings));
    out->egress = setting_find(out->settings, "Egress");
    out->egress = out->egress ? out->egress : setting_find(reader->defaults, "Actions:Egress");
    return out->egress
               ? NULL
               : setting_error(owner, "it needs Egress, in its Settings or under CollectionRuleDefaults:Actions");
}

static struct error *read_action(const struct reader *reader, struct setting *owner, struct action_plan *out)
{
    struct suggestion near = {.typed = setting_text(owner, "Type", "")};
    *out = (struct action_plan){
        .type = near.typed,
        .name = setting_text(owner, "Name", NULL),
        .settings = setting_find(owner, "Settings"),
        .is_awaited = setting_bool(owner, "WaitForCompletion", false),
    };
    for (int kind = 0; kind < ORDER_KIND_COUNT; kind++) {
        out->order = (enum order_kind)kind;
        if (text_same(order_types[kind].action, out->type))
            return read_collection(reader, owner, out);
        suggestion_offer(&near, order_types[kind].action);
    }
    for (size_t i = 0; i < COUNT_OF(other_actions); i++) {
        out->kind = other_actions[i].kind;
        if (text_same(other_actions[i].name, out->type))
            return check_settings(reader, owner, other_actions[i].settings);
        suggestion_offer(&near, other_actions[i].name);
    }
    if (!text_same(out->type, "LoadProfiler"))
        return unknown_type(owner, "action", &near);
    struct error *err = setting_error(setting_find(owner, "Type"), "the action LoadProfiler is not supported");
    err->kind = ERROR_UNSUPPORTED;
    return error_hint(err, "have the app load the profiler itself, with CORECLR_PROFILER and CORECLR_PROFILER_PATH");
}

static struct error *read_actions(const struct reader *reader, struct setting *rule, struct rule_plan *plan)
{
    setting_each (given, setting_find(rule, "Actions")) {
        struct setting *owner;
        struct action_plan action;
        TRY(resolve(reader, plan, "CollectionRuleActions", given, &owner));
        TRY(read_action(reader, owner, &action));
        array_each (earlier, &plan->actions)
            if (action.name && earlier->name && text_equal(action.name, earlier->name))
                return setting_error(given, "an earlier action has the name %s too", action.name);
        if (plan->trigger.kind == TRIGGER_STARTUP && setting_find(action.settings, "PreTriggerDuration"))
            return setting_error(setting_find(action.settings, "PreTriggerDuration"), "nothing comes before Startup");
        TRY(tokens_check(plan, &action));
        *array_push(&plan->actions) = action;
    }
    return NULL;
}

static int64_t read_limit_ns(const struct setting *own, const struct setting *usual, const char *key)
{
    return setting_duration_ns(own, key, setting_duration_ns(usual, key, 0));
}

static struct error *read_rule(const struct reader *reader, struct setting *rule, struct rule_plan *plan)
{
    struct setting *part;
    plan->name = rule->key;
    buffer_puts(&plan->definition, rule->key);
    setting_put_json(reader->defaults, &(struct json){&plan->definition});
    setting_each (given, setting_find(rule, "Filters")) {
        TRY(resolve(reader, plan, "CollectionRuleFilters", given, &part));
        TRY(filter_check(part));
        *array_push(&plan->filters) = part;
    }
    TRY(resolve(reader, plan, "CollectionRuleTriggers", setting_find(rule, "Trigger"), &part));
    TRY(read_trigger(reader, part, &plan->trigger));
    TRY(read_actions(reader, rule, plan));
    TRY(resolve(reader, plan, "CollectionRuleLimits", setting_find(rule, "Limits"), &part));
    const struct setting *usual = setting_find(reader->defaults, "Limits");
    plan->action_count = setting_integer(part, "ActionCount", setting_integer(usual, "ActionCount", 5));
    plan->window_ns = read_limit_ns(part, usual, "ActionCountSlidingWindowDuration");
    plan->duration_ns = read_limit_ns(part, usual, "RuleDuration");
    return NULL;
}

struct error *rule_plans_read(struct rule_plans *plans, struct setting *root, const struct messenger *messenger)
{
    struct reader reader = {setting_find(root, "Templates"), setting_find(root, "CollectionRuleDefaults"), messenger};
    setting_each (rule, setting_find(root, "CollectionRules"))
        if (setting_find(rule, ""))
            TRY(read_rule(&reader, rule, array_push(plans)));
    return NULL;
}

void rule_plans_deinit(struct rule_plans *plans)
{
    array_each (plan, plans) {
        array_deinit(&plan->filters);
        array_deinit(&plan->actions);
        buffer_deinit(&plan->definition);
    }
    array_deinit(plans);
}

static void put_type(const char *part, const char *name, const struct setting_spec *settings, struct buffer *out)
{
    buffer_printf(out, "%s %s\n", part, name);
    AUTO_FREE char *prefix = xasprintf("%s %s ", part, name);
    settings_put_names(settings, prefix, out);
}

void rule_types_put_names(struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(trigger_types); i++)
        put_type("trigger", trigger_types[i].name, trigger_types[i].settings, out);
    for (size_t i = 0; i < ORDER_KIND_COUNT; i++)
        put_type("action", order_types[i].action, order_types[i].settings, out);
    for (size_t i = 0; i < COUNT_OF(other_actions); i++)
        put_type("action", other_actions[i].name, other_actions[i].settings, out);
}
