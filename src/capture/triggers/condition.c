#include "capture/triggers/condition.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/profiles.h"
#include "decode/layouts.h"
#include "decode/pauses.h"
#include "model/known_counters.h"

#define EXAMPLES "'cpu-usage>80 for 10s', 'memory>80%', 'gc-pause>100ms', 'request>2s' or 'exception=TimeoutException'"

// A condition is `SUBJECT[DETAIL] OPERATOR VALUE for DURATION`. The detail and the duration may be NULL.
struct parts {
    char *subject, *detail, *value, *duration;
    char sign;
    bool or_equal;
};

void conditions_deinit(struct conditions *conditions)
{
    array_deinit(&conditions->all);
    arena_deinit(&conditions->arena);
}

static struct error *split(char *text, struct parts *out)
{
    char *bracket = strchr(text, '['), *closing = bracket ? strrchr(bracket, ']') : NULL;
    char *sign = strpbrk(closing && bracket < text + strcspn(text, "<>=") ? closing : text, "<>=");
    if (!sign)
        return error_create(ERROR_INPUT, "it has no >, < or =; a shell takes the first two for itself unless quoted");
    out->sign = *sign;
    out->or_equal = *sign != '=' && sign[1] == '=';
    *sign = 0;
    if (bracket && bracket < sign) {
        if (!closing || closing > sign || *text_trim(closing + 1))
            return error_create(ERROR_INPUT, "its [ is not closed before the %c", out->sign);
        *bracket = *closing = 0;
        out->detail = text_trim(bracket + 1);
    }
    char *value = sign + 1 + out->or_equal, *duration = strcasestr(value, " for ");
    if (duration) {
        *duration = 0;
        out->duration = text_trim(duration + strlen(" for "));
    }
    out->subject = text_trim(text);
    out->value = text_trim(value);
    if (!*out->subject || !*out->value || (out->detail && !*out->detail))
        return error_create(ERROR_INPUT, "a name or a value is missing");
    return NULL;
}

static struct error *parse_limit(const char *text, struct condition *out)
{
    char *unit;
    out->limit = strtod(text, &unit);
    bool has_number = unit != text && isfinite(out->limit);
    unit += strspn(unit, " ");
    if (has_number && (!*unit || text_equal(unit, "%"))) {
        out->dimension = *unit ? DIMENSION_PERCENT : DIMENSION_NONE;
        return NULL;
    }
    // 5m is minutes, and 5M is megabytes.
    int64_t amount = 0;
    bool is_size = strpbrk(unit, "bBkKMGg");
    AUTO(error) struct error *err = is_size ? size_parse(text, &amount) : duration_parse(text, &amount);
    out->dimension = is_size ? DIMENSION_BYTES : DIMENSION_NS;
    out->limit = (double)amount;
    return err ? error_create(ERROR_INPUT, "'%s' is no number, size or duration", text) : NULL;
}

static struct error *settle_counter(const struct parts *parts, struct condition *out)
{
    const struct known_counter *known =
        parts->detail ? known_counter_find(parts->subject, parts->detail) : known_counter_find(NULL, parts->subject);
    out->provider = known ? known->provider : parts->subject;
    out->name = known ? known->name : parts->detail;
    if (known && !condition_scale(out, known->unit))
        return error_create(ERROR_INPUT, "%s is %s%s, and the limit is not", known->name,
                            *known->unit ? "in " : "a plain number", known->unit);
    if (known || (parts->detail && !text_same(parts->subject, RUNTIME_COUNTERS)))
        return strpbrk(out->provider, "\";,") || strpbrk(out->name, "\";,")
                   ? error_create(ERROR_INPUT, "a condition is about one counter")
                   : NULL;

    static const char *const others[] = {"memory", "gc-pause", "request", "exception"};
    struct suggestion near = {.typed = parts->detail ? parts->detail : parts->subject};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        suggestion_offer(&near, others[i]);
    for (known = known_counters; known->name; known++)
        suggestion_offer(&near, known->name);
    if (near.best)
        return error_create(ERROR_INPUT, "there is no counter '%s'; did you mean %s?", near.typed, near.best);
    return error_create(ERROR_INPUT, "there is no counter '%s'; an app's own needs its provider: MyApp[%s]", near.typed,
                        near.typed);
}

static struct error *settle_memory(const struct parts *parts, struct condition *out)
{
    bool is_share = out->dimension == DIMENSION_PERCENT && out->limit >= 0 && out->limit < 100;
    if (parts->detail || (!is_share && out->dimension != DIMENSION_BYTES))
        return error_create(ERROR_INPUT, "memory takes a share of the limit below 100%%, or a size such as 2GiB");
    return NULL;
}

static struct error *settle_length(const struct parts *parts, struct condition *out)
{
    out->name = parts->detail;
    if (parts->sign != '>' || out->dimension != DIMENSION_NS || (parts->detail && out->kind != CONDITION_REQUEST))
        return error_create(ERROR_INPUT, "%s takes > and a duration with its unit", parts->subject);
    return NULL;
}

static struct error *settle_exception(const struct parts *parts, struct condition *out)
{
    out->name = parts->value;
    if (parts->sign != '=' || parts->detail || strpbrk(parts->value, " ="))
        return error_create(ERROR_INPUT, "exception takes = and the name of one type");
    return NULL;
}

static const struct {
    const char *subject;
    struct error *(*settle)(const struct parts *parts, struct condition *out);
    bool can_last;
} kinds[] = {
    [CONDITION_COUNTER] = {"", settle_counter, true},        [CONDITION_MEMORY] = {"memory", settle_memory, true},
    [CONDITION_GC_PAUSE] = {"gc-pause", settle_length},      [CONDITION_REQUEST] = {"request", settle_length},
    [CONDITION_EXCEPTION] = {"exception", settle_exception},
};

static struct error *parse(char *text, struct condition *out)
{
    struct parts parts = {text, .value = text};
    TRY(split(text, &parts));
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (text_same(parts.subject, kinds[kind].subject))
            out->kind = (enum condition_kind)kind;
    out->is_below = parts.sign == '<';
    out->or_equal = parts.or_equal;
    if (out->kind != CONDITION_EXCEPTION && parts.sign == '=')
        return error_create(ERROR_INPUT, "only exception takes =; all else takes > or <");
    if (out->kind != CONDITION_EXCEPTION)
        TRY(parse_limit(parts.value, out));
    if (parts.duration && !kinds[out->kind].can_last)
        return error_create(ERROR_INPUT, "only a counter or memory can hold `for` a time");
    if (parts.duration)
        TRY(duration_parse(parts.duration, &out->for_ns));
    return kinds[out->kind].settle(&parts, out);
}

struct error *conditions_add(struct conditions *conditions, const char *text)
{
    struct condition condition = {.text = arena_strdup(&conditions->arena, text)};
    struct error *err = parse(arena_strdup(&conditions->arena, text), &condition);
    if (err)
        return error_hint(error_wrap(err, "'%s' is not a condition", text), "write one such as %s", EXAMPLES);
    *array_push(&conditions->all) = condition;
    return NULL;
}

void conditions_describe(const struct conditions *conditions, struct buffer *out)
{
    array_each (condition, &conditions->all)
        buffer_printf(out, "%s%s", condition == conditions->all.items ? "" : " or ", condition->text);
}

// Nothing here has arguments that differ, which is all that could go wrong.
static void need(struct provider_list *providers, struct provider provider)
{
    error_destroy(providers_add(providers, provider));
}

static bool is_event_counter(const struct condition *condition)
{
    const struct known_counter *known = known_counter_find(condition->provider, condition->name);
    return !known || !known_counter_is_instrument(known);
}

void conditions_add_providers(const struct conditions *conditions, bool with_counters, struct provider_list *providers)
{
    enum { ACTIVITY_IDS = 0x80 }; // without which a request's end cannot be matched with its start
    array_each (condition, &conditions->all) {
        if (condition->kind == CONDITION_GC_PAUSE) { // each keyword has its own level, so they stay apart
            *array_push(providers) = (struct provider){RUNTIME_PROVIDER, KEYWORD_GC, LEVEL_INFORMATIONAL};
        } else if (condition->kind == CONDITION_EXCEPTION) {
            *array_push(providers) = (struct provider){RUNTIME_PROVIDER, KEYWORD_EXCEPTION, LEVEL_ERROR};
        } else if (condition->kind == CONDITION_REQUEST) {
            need(providers, (struct provider){HOSTING_PROVIDER, UINT64_MAX, LEVEL_INFORMATIONAL});
            need(providers, (struct provider){TASKS_PROVIDER, ACTIVITY_IDS, LEVEL_INFORMATIONAL});
        } else if (condition->kind == CONDITION_COUNTER && with_counters && is_event_counter(condition)) {
            need(providers, (struct provider){condition->provider, 0, LEVEL_CRITICAL, "EventCounterIntervalSec=1"});
        }
    }
}

bool condition_cares(const struct condition *condition, const struct event_type *type)
{
    switch (condition->kind) {
    case CONDITION_GC_PAUSE:
        return pauses_want(type);
    case CONDITION_EXCEPTION:
        return type->known == EVENT_EXCEPTION_THROWN;
    case CONDITION_REQUEST:
        return text_equal(type->provider, HOSTING_PROVIDER) &&
               (text_equal(type->name, "RequestStart") || text_equal(type->name, "RequestStop"));
    default:
        return false;
    }
}

bool conditions_care(const struct conditions *conditions, const struct event_type *type)
{
    array_each (condition, &conditions->all)
        if (condition_cares(condition, type))
            return true;
    return false;
}

bool condition_is_met_by(const struct condition *condition, double value)
{
    if (value == condition->limit)
        return condition->or_equal;
    return condition->is_below ? value < condition->limit : value > condition->limit;
}

double condition_scale(const struct condition *condition, const char *unit)
{
    static const struct {
        const char *unit;
        enum dimension dimension;
        double scale;
    } units[] = {
        {"%", DIMENSION_PERCENT, 1},  {"B", DIMENSION_BYTES, 1},    {"By", DIMENSION_BYTES, 1},
        {"KB", DIMENSION_BYTES, 1e3}, {"MB", DIMENSION_BYTES, 1e6}, {"ms", DIMENSION_NS, 1e6},
        {"s", DIMENSION_NS, 1e9},
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (units[i].dimension == condition->dimension && text_equal(units[i].unit, unit))
            return units[i].scale;
    return condition->dimension == DIMENSION_NONE;
}
