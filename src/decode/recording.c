#include "decode/recording.h"

#include <strings.h>

#include "base/text.h"
#include "decode/layouts.h"
#include "model/payload.h"

enum { MAX_NOTICES = 100 };

void recording_deinit(struct recording *recording)
{
    array_deinit(&recording->notices);
    map_deinit(&recording->thread_names);
    interner_deinit(&recording->text);
}

bool recording_wants(const struct event_type *type)
{
    return event_type_provider(type) == FROM_CLRLENS || type->known == EVENT_PROCESS_INFO ||
           type->known == EVENT_RUNTIME_INFORMATION || type->known == EVENT_RUNTIME_INFORMATION_AT_END;
}

static uint32_t intern_field(struct recording *recording, const struct event *event, const char *name)
{
    SCOPED(buffer) struct buffer text = {0};
    payload_text(event, name, &text);
    return interner_add_text(&recording->text, buffer_text(&text));
}

// The first source that knows a thing keeps it.
static void learn(struct recording *recording, const char **fact, const char *text, size_t size)
{
    if (!*fact && size)
        *fact = interner_text(&recording->text, interner_add(&recording->text, text, size));
}

static const char *field_text(struct recording *recording, const struct event *event, const char *name)
{
    return interner_text(&recording->text, intern_field(recording, event, name));
}

static void learn_field(struct recording *recording, const char **fact, const struct event *event, const char *name)
{
    const char *text = field_text(recording, event, name);
    learn(recording, fact, text, strlen(text));
}

// The first word that names an assembly, as in `dotnet Orders.Api.dll`, or else the program.
static void learn_app(struct recording *recording, const char *command)
{
    const char *assembly_end = strcasestr(command, ".dll");
    AUTO_FREE char *path = xstrndup(command, assembly_end ? (size_t)(assembly_end - command) : strcspn(command, " "));
    const char *name = text_basename(path);
    if (assembly_end && strrchr(name, ' '))
        name = strrchr(name, ' ') + 1;
    name += *name == '"';
    size_t size = strcspn(name, "\"");
    learn(recording, &recording->app, name, size > 4 && strncasecmp(name + size - 4, ".exe", 4) == 0 ? size - 4 : size);
}

// The version fields of this event are a build's numbers. The runtime's folder has the version that people know.
static void learn_runtime(struct recording *recording, const struct event *event)
{
    static const char framework[] = "Microsoft.NETCore.App";
    recording->library_version = (unsigned)payload_integer(event, "BclMajorVersion");
    const char *found = strstr(field_text(recording, event, "RuntimeDllPath"), framework);
    if (found && found[strlen(framework)])
        learn(recording, &recording->runtime, found + sizeof framework, strcspn(found + sizeof framework, "/\\"));
}

static void note_start(struct recording *recording, const struct event *event)
{
    recording->has_begun = true;
    recording->tool = field_text(recording, event, "Tool");
    recording->providers = field_text(recording, event, "Providers");
    learn_field(recording, &recording->app, event, "App");
    learn_field(recording, &recording->command, event, "CommandLine");
    learn_field(recording, &recording->runtime, event, "Runtime");
    learn_field(recording, &recording->profiles, event, "Profiles");
    recording->sampler = field_text(recording, event, "Sampler");
    recording->sampler_note = field_text(recording, event, "SamplerNote");
    recording->frequency_hz = (uint32_t)payload_integer(event, "FrequencyHz");
    recording->process_age_ns = (int64_t)((uint64_t)payload_integer(event, "ProcessAgeNs") & INT64_MAX / 8);
    recording->cpu_quota = payload_number(event, "CpuQuota");
    recording->memory_limit = (uint64_t)payload_integer(event, "MemoryLimit");
    recording->gc_limit = (uint64_t)payload_integer(event, "GcLimit");
    recording->settings = field_text(recording, event, "Settings");
}

void recording_note(struct recording *recording, const struct event *event)
{
    switch (event->type->known) {
    case EVENT_PROCESS_INFO:
        learn_field(recording, &recording->command, event, "CommandLine");
        learn_field(recording, &recording->system, event, "OSInformation");
        learn_field(recording, &recording->architecture, event, "ArchInformation");
        if (recording->command)
            learn_app(recording, recording->command);
        break;
    case EVENT_RUNTIME_INFORMATION:
    case EVENT_RUNTIME_INFORMATION_AT_END:
        learn_runtime(recording, event);
        break;
    case EVENT_RECORDING_STARTED:
        note_start(recording, event);
        break;
    case EVENT_THREAD_TIMES: {
        uint32_t name = intern_field(recording, event, "Name");
        *map_at(&recording->thread_names, (uint64_t)payload_integer(event, "ThreadId")) = name;
        break;
    }
    case EVENT_NOTICE:
        if (recording->notices.count < MAX_NOTICES)
            *array_push(&recording->notices) =
                (struct warning){field_text(recording, event, "Code"), field_text(recording, event, "Message")};
        break;
    case EVENT_TRIGGERED:
        recording->trigger = field_text(recording, event, "Condition");
        recording->trigger_evidence = field_text(recording, event, "Evidence");
        break;
    case EVENT_RECORDING_ENDED:
        recording->end_reason = field_text(recording, event, "Reason");
        recording->ended_cleanly = payload_integer(event, "Complete");
        break;
    default:
        break;
    }
}

const char *recording_thread_name(const struct recording *recording, uint64_t thread)
{
    uint32_t name = (uint32_t)map_get(&recording->thread_names, thread);
    return name ? interner_text(&recording->text, name) : NULL;
}

void recording_add_trigger(const struct recording *recording, bool redact, struct report *report)
{
    report_add_field(report, "trigger", "Trigger", UNIT_TEXT, value_text(recording->trigger));
    report_add_field(report, "trigger_evidence", "Because", UNIT_TEXT,
                     value_text(redact ? NULL : recording->trigger_evidence));
}

void recording_name_thread(struct recording *recording, uint64_t thread, const char *name)
{
    *map_at(&recording->thread_names, thread) = interner_add_text(&recording->text, name);
}

// In a comma-separated list, what follows `name` in the next item that starts with it and `separator`. Moves `*list`
// on.
static const char *next_item(const char **list, const char *name, char separator)
{
    for (size_t size = strlen(name); *list && **list;) {
        const char *item = *list, *end = item + strcspn(item, ",");
        *list = end + (*end == ',');
        if (strncasecmp(item, name, size) == 0 && (item + size == end || item[size] == separator))
            return item + size + (item + size < end);
    }
    return NULL;
}

bool recording_is_aot(const struct recording *recording)
{
    return recording->settings && strstr(recording->settings, "PublishAot=true");
}

bool recording_lacks_symbols(const struct recording *recording)
{
    array_each (notice, &recording->notices)
        if (notice->code && strcmp(notice->code, WARNING_NO_SYMBOLS) == 0)
            return true;
    return false;
}

bool recording_has_profile(const struct recording *recording, const char *name)
{
    return next_item(&(const char *){recording->profiles}, name, ',') != NULL;
}

enum coverage recording_covers(const struct recording *recording, const char *provider, uint64_t keywords,
                               unsigned level)
{
    if (!recording->providers)
        return COVERAGE_UNKNOWN;
    const char *list = recording->providers;
    for (const char *settings; (settings = next_item(&list, provider, ':'));) {
        char *end;
        uint64_t its_keywords = strtoull(settings, &end, 16);
        unsigned long its_level = *end == ':' ? strtoul(end + 1, NULL, 10) : 0;
        if ((!keywords || its_keywords & keywords) && (!its_level || its_level >= level)) // level 0 is every level
            return COVERAGE_ON;
    }
    return COVERAGE_OFF;
}
