// From what the user asks to record to the body of POST /trace.
#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/profiles.h"
#include "cli/console.h"
#include "cli/remote.h"
#include "decode/layouts.h"

// `key=value;key="value; with more"` as an object.
static void put_arguments(struct json *json, const char *at)
{
    json_open(json, '{');
    while (*at) {
        SCOPED(buffer) struct buffer key = {0}, value = {0};
        struct buffer *part = &key;
        for (bool is_quoted = false; *at && (is_quoted || *at != ';'); at++) {
            if (*at == '"')
                is_quoted = !is_quoted;
            else if (*at == '=' && !is_quoted && part == &key)
                part = &value;
            else
                buffer_put_char(part, *at);
        }
        at += *at == ';';
        if (key.size) {
            json_text_member(json, buffer_text(&key), buffer_text(&value));
        }
    }
    json_close(json, '}');
}

static void put_providers(struct json *json, const struct provider_list *providers)
{
    static const char *const levels[] = {"LogAlways", "Critical", "Error", "Warning", "Informational", "Verbose"};
    json_key(json, "providers");
    json_open(json, '[');
    array_each (provider, providers) {
        AUTO_FREE char *keywords = xasprintf("0x%" PRIX64, provider->keywords);
        json_open(json, '{');
        json_text_member(json, "name", provider->name);
        json_text_member(json, "keywords", keywords);
        json_text_member(json, "eventLevel", levels[provider->level]);
        if (provider->arguments) {
            json_key(json, "arguments");
            put_arguments(json, provider->arguments);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

// Microsoft's monitor has one session, and only the runtime's sampler. Names come with the rundown.
static struct error *flatten(const struct plan *plan, struct provider_list *out)
{
    for (size_t i = plan_has_names(plan); i < plan->session_count; i++)
        array_each (provider, &plan->sessions[i].providers)
            TRY(providers_add(out, *provider));
    return plan->samples_cpu ? providers_add(out, (struct provider){SAMPLER_PROVIDER, .level = LEVEL_INFORMATIONAL})
                             : NULL;
}

// Our monitor knows the profiles by name, and records them as we would.
static struct error *describe(const struct record_options *options, const struct plan *plan, bool knows_profiles,
                              struct buffer *out)
{
    struct plan_request rest = options->request;
    rest.profiles = NULL;
    SCOPED(plan) struct plan by_hand;
    TRY(plan_init(&by_hand, &rest));
    AUTO_ARRAY struct provider_list providers = {0};
    if (!knows_profiles || !*by_hand.profiles)
        TRY(flatten(knows_profiles ? &by_hand : plan, &providers));
    else if (rest.needs)
        array_each (need, rest.needs)
            TRY(providers_add(&providers, *need));

    struct json json = {out};
    json_open(&json, '{');
    if (knows_profiles && *plan->profiles) {
        json_text_member(&json, "profile", plan->profiles);
    }
    if (providers.count)
        put_providers(&json, &providers);
    json_bool_member(&json, "requestRundown", !options->request.without_names);
    json_integer_member(&json, "bufferSizeInMB", options->buffer_mb);
    json_close(&json, '}');
    return NULL;
}

static void announce(const struct remote *remote, const struct plan *plan, int64_t seconds)
{
    const struct remote_process *process = remote->process;
    if (plan->cost)
        console_note("%s", plan->cost);
    console_line("Recording %s%s%s (pid %" PRId64 ") through %s%s%s. Ctrl+C stops it.", plan->profiles,
                 *plan->profiles ? " of " : "", process->app ? process->app : process->name, process->pid,
                 remote->client->url, seconds > 0 ? " for " : "",
                 seconds > 0 ? format_duration(seconds * NS_PER_SECOND).text : "");
}

struct error *remote_record(struct remote *remote, const struct record_options *options, const char *activity)
{
    SCOPED(plan) struct plan plan;
    TRY(plan_init(&plan, &options->request));
    SCOPED(buffer) struct buffer body = {0};
    TRY(describe(options, &plan, remote->client->is_clrlens, &body));
    if (plan.hides_connection_strings && !remote->client->is_clrlens)
        console_warning("this monitor passes events on as they are, so the trace may hold connection strings");

    int64_t seconds = options->duration_ns ? MIN_OF((options->duration_ns - 1) / NS_PER_SECOND + 1, INT32_MAX) : -1;
    AUTO_FREE char *query = xasprintf("durationSeconds=%" PRId64, seconds);
    if (!activity)
        announce(remote, &plan, seconds);
    return remote_save(remote, &(struct remote_artifact){"trace", "trace", query, buffer_text(&body), options->path,
                                                         .is_recording = true, .activity = activity});
}
