#include "capture/counters/choice.h"

#include <strings.h>

#include "base/text.h"
#include "model/known_counters.h"

#define CLASSIC_PREFIX "EventCounters\\"

void counter_choice_deinit(struct counter_choice *choice)
{
    array_deinit(&choice->wishes);
    interner_deinit(&choice->providers);
    interner_deinit(&choice->names);
    arena_deinit(&choice->arena);
}

// The runtime minds the case of letters, so a known name gets its right spelling.
void counter_choice_add(struct counter_choice *choice, const char *provider, const char *name)
{
    bool is_classic = strncasecmp(provider, CLASSIC_PREFIX, strlen(CLASSIC_PREFIX)) == 0;
    provider += is_classic ? strlen(CLASSIC_PREFIX) : 0;
    const struct known_counter *family = known_counter_find(provider, NULL);
    const struct known_counter *known = name ? known_counter_find(provider, name) : NULL;
    *array_push(&choice->wishes) = (struct counter_wish){
        .provider = family ? family->provider : arena_strdup(&choice->arena, provider),
        .name = known  ? known->name
                : name ? arena_strdup(&choice->arena, name)
                       : NULL,
        .may_be_meter = !is_classic && (!known || known_counter_is_instrument(known)),
        .may_be_event_counter = !text_ends_with(provider, "*") && (!known || !known_counter_is_instrument(known)),
    };
}

// Takes one provider, with its names, off the front of `*rest`. Returns what is wrong, or NULL.
static const char *parse_provider(struct counter_choice *choice, char **rest)
{
    bool has_names = (*rest)[strcspn(*rest, ",[")] == '[';
    const char *provider = text_trim(strsep(rest, ",["));
    if (!*provider || strchr(provider, ']'))
        return "a provider's name is missing";
    if (!has_names) {
        counter_choice_add(choice, provider, NULL);
        return NULL;
    }
    char *names = strsep(rest, "]");
    if (!*rest || strchr(names, '['))
        return "a ] is missing";
    for (char *name; (name = strsep(&names, ","));) {
        name = text_trim(name);
        counter_choice_add(choice, provider, *name ? name : NULL);
    }
    return *text_trim(strsep(rest, ",")) ? "a comma is missing after ]" : NULL;
}

struct error *counter_choice_parse(struct counter_choice *choice, const char *text)
{
    AUTO_FREE char *copy = xstrdup(text);
    const char *fault = strpbrk(text, "\";") ? "a name cannot hold \" or ;" : NULL;
    for (char *rest = copy; rest && !fault;)
        fault = parse_provider(choice, &rest);
    if (!fault)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "'%s' is not a list of counters: %s", text, fault),
                      "write it as 'System.Runtime[cpu-usage,gc-heap-size],MyApp.Orders'");
}

void counter_choice_plan(const struct counter_choice *choice, const char *arguments, struct provider_list *sources,
                         struct buffer *metrics)
{
    array_each (wish, &choice->wishes) {
        if (wish->may_be_event_counter) // the same arguments twice are no conflict
            error_destroy(providers_add(sources, (struct provider){wish->provider, 0, LEVEL_CRITICAL, arguments}));
        if (wish->may_be_meter)
            buffer_printf(metrics, "%s%s%s%s", metrics->size ? "," : "", wish->provider, wish->name ? "\\" : "",
                          wish->name ? wish->name : "");
    }
}

static bool covers(const struct counter_wish *wish, const char *provider, const char *name)
{
    bool same_provider = text_ends_with(wish->provider, "*")
                             ? strncasecmp(wish->provider, provider, strlen(wish->provider) - 1) == 0
                             : text_same(wish->provider, provider);
    return same_provider && (!wish->name || text_same(wish->name, name));
}

static void note_names(struct counter_choice *choice, const char *provider, const char *name)
{
    interner_add_text(&choice->providers, provider);
    interner_add_text(&choice->names, name);
}

void counter_choice_note_instrument(struct counter_choice *choice, const char *meter, const char *name,
                                    bool is_reported)
{
    note_names(choice, meter, name);
    array_each (wish, &choice->wishes)
        if (is_reported && wish->may_be_meter && covers(wish, meter, name))
            wish->has_meter = wish->is_met = true;
}

bool counter_choice_accepts(struct counter_choice *choice, const struct reading *reading)
{
    bool accepted = false;
    note_names(choice, reading->provider, reading->name);
    array_each (wish, &choice->wishes) {
        bool fits = reading->from_meter ? wish->may_be_meter : wish->may_be_event_counter && !wish->has_meter;
        if (fits && covers(wish, reading->provider, reading->name)) {
            wish->has_meter |= reading->from_meter;
            wish->is_met = accepted = true;
        }
    }
    return accepted;
}

static void offer_all(struct suggestion *near, const struct interner *seen)
{
    for (uint32_t id = 1; id < interner_limit(seen); id++)
        if (!text_equal(interner_text(seen, id), near->typed))
            suggestion_offer(near, interner_text(seen, id));
}

static bool has_provider(const struct counter_choice *choice, const char *provider)
{
    for (uint32_t id = 1; id < interner_limit(&choice->providers); id++)
        if (text_equal(interner_text(&choice->providers, id), provider))
            return true;
    return false;
}

static struct error *explain_provider(const struct counter_choice *choice, const char *provider, bool *out_is_mistake)
{
    struct error *err = error_create(ERROR_INPUT, "the process has no counters of a provider '%s'", provider);
    if (known_counter_find(provider, NULL))
        return error_hint(err, "they appear once it uses that library; `clrlens counters list` tells from which .NET");
    const struct known_counter *counter = known_counter_find(NULL, provider);
    struct suggestion near = {.typed = provider};
    offer_all(&near, &choice->providers);
    for (const struct known_counter *known = known_counters; known->name; known++)
        suggestion_offer(&near, known->provider);
    *out_is_mistake = counter;
    if (counter)
        return error_hint(err, "did you mean '%s[%s]'?", counter->provider, counter->name);
    if (near.best)
        return error_hint(err, "did you mean %s?", near.best);
    return error_hint(err, "give the name of a Meter or an EventSource; `clrlens counters list` shows those of .NET");
}

struct error *counter_choice_explain(const struct counter_choice *choice, const struct counter_wish *wish,
                                     bool *out_is_mistake)
{
    const struct known_counter *known = wish->name ? known_counter_find(wish->provider, wish->name) : NULL;
    bool is_runtimes = text_equal(wish->provider, RUNTIME_COUNTERS); // which has all its counters from the start
    *out_is_mistake = false;
    if (!wish->name || !(known || is_runtimes || has_provider(choice, wish->provider)))
        return explain_provider(choice, wish->provider, out_is_mistake);

    struct error *err = error_create(ERROR_INPUT, "%s has no counter '%s' in this process", wish->provider, wish->name);
    *out_is_mistake = is_runtimes && has_provider(choice, wish->provider);
    if (known)
        return error_hint(err, "it needs .NET %u or later%s", known->since,
                          is_runtimes ? "" : ", and appears once the process uses that library");
    struct suggestion near = {.typed = wish->name};
    offer_all(&near, &choice->names);
    for (known = known_counters; known->name; known++)
        if (text_equal(known->provider, wish->provider))
            suggestion_offer(&near, known->name);
    return near.best ? error_hint(err, "did you mean %s?", near.best)
                     : error_hint(err, "--counters %s shows all that it has", wish->provider);
}
