#include "monitor/trace_wishes.h"

#include <errno.h>
#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"
#include "capture/profiles.h"
#include "decode/layouts.h"
#include "monitor/watch/gauges.h"
#include "monitor/watch/request_watch.h"

const char *const event_levels[] = {"LogAlways", "Critical", "Error", "Warning", "Informational", "Verbose", NULL};

static struct error *wish_for_metrics(struct trace_wishes *wishes, const struct setting *settings)
{
    for (const char *const *name = gauges_default_providers; *name; name++) {
        const char *interval = arena_printf(&wishes->arena, "EventCounterIntervalSec=%" PRId64,
                                            gauges_interval_s(setting_find(settings, "GlobalCounter"), *name));
        TRY(providers_add(&wishes->providers, (struct provider){*name, 0, LEVEL_INFORMATIONAL, interval}));
    }
    return NULL;
}

// One of Microsoft's five, or one of `trace list-profiles`.
static struct error *wish_for_profile(struct trace_wishes *wishes, const char *name, const struct setting *settings)
{
    if (text_same(name, "Http"))
        return providers_add(&wishes->providers, request_watch_provider);
    if (text_same(name, "Metrics"))
        return wish_for_metrics(wishes, settings);
    if (text_same(name, "Logs"))
        return providers_add(&wishes->providers, (struct provider){"Microsoft-Extensions-Logging", 0xc, LEVEL_VERBOSE,
                                                                   "FilterSpecs=UseAppFilters"});
    const char *ours = text_same(name, "Cpu") ? DEFAULT_PROFILE : text_same(name, "GcCollect") ? "gc-collect" : name;
    const struct recording_profile *profile;
    AUTO(error) struct error *unknown = profiles_find(ours, &profile);
    if (unknown)
        return error_hint(setting_error(setting_find(settings, "Profile"), "there is no profile '%.80s'", name),
                          "give Cpu, Http, Logs, Metrics, GcCollect, or one from `clrlens trace list-profiles`");
    buffer_printf(&wishes->profiles, "%s%s", wishes->profiles.size ? "," : "", ours);
    return NULL;
}

// Hexadecimal behind 0x, and otherwise decimal.
static struct error *read_keywords(const struct setting *provider, uint64_t *out)
{
    const char *text = setting_text(provider, "Keywords", "0xffffffffffffffff");
    char *end;
    errno = 0;
    *out = strtoull(text, &end, strpbrk(text, "xX") ? 16 : 10);
    return errno || *end || end == text
               ? setting_error(setting_find(provider, "Keywords"), "'%.80s' is not a mask such as 0x4000", text)
               : NULL;
}

static struct error *wish_for_provider(struct trace_wishes *wishes, const struct setting *given)
{
    struct provider provider = {setting_text(given, "Name", NULL),
                                .level = setting_choice(given, "EventLevel", event_levels, LEVEL_VERBOSE)};
    if (!provider.name)
        return setting_error(given, "Name is missing");
    TRY(read_keywords(given, &provider.keywords));
    SCOPED(buffer) struct buffer arguments = {0};
    setting_each (argument, setting_find(given, "Arguments")) {
        const char *value = setting_text(argument, "", "");
        const char *quote = strpbrk(value, ";=") && *value != '"' ? "\"" : "";
        buffer_printf(&arguments, "%s%s=%s%s%s", arguments.size ? ";" : "", argument->key, quote, value, quote);
    }
    provider.arguments = arguments.size ? arena_strdup(&wishes->arena, buffer_text(&arguments)) : NULL;
    AUTO(error) struct error *conflict = providers_add(&wishes->providers, provider);
    return conflict ? setting_error(given, "%s", conflict->message) : NULL;
}

struct error *trace_wishes_init(struct trace_wishes *wishes, const struct setting *settings)
{
    *wishes = (struct trace_wishes){0};
    setting_each (provider, setting_find(settings, "Providers"))
        TRY(wish_for_provider(wishes, provider));
    wishes->named_count = wishes->providers.count;
    const char *profiles = setting_text(settings, "Profile", NULL);
    for (char *rest = profiles ? arena_strdup(&wishes->arena, profiles) : NULL, *name; (name = strsep(&rest, ","));)
        TRY(wish_for_profile(wishes, text_trim(name), settings));
    return NULL;
}

void trace_wishes_deinit(struct trace_wishes *wishes)
{
    buffer_deinit(&wishes->profiles);
    array_deinit(&wishes->providers);
    arena_deinit(&wishes->arena);
}
