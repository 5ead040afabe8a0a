#include "monitor/settings/sources.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "net/folder.h"

#define SETTINGS_FILE "settings.json"

// Microsoft's monitor takes these two variables as well.
static const char *shared_folder(void)
{
    const char *other = getenv("DotnetMonitorTestSettings__SharedConfigDirectoryOverride");
    return other ? other : "/etc/dotnet-monitor";
}

// NULL without a home. The caller frees it.
static char *user_file(void)
{
    const char *other = getenv("DotnetMonitorTestSettings__UserConfigDirectoryOverride");
    return other ? xasprintf("%s/" SETTINGS_FILE, other)
                 : folder_of_user("XDG_CONFIG_HOME", ".config", "dotnet-monitor/" SETTINGS_FILE);
}

// `__` nests.
static void set_flat(struct settings *settings, const char *name, size_t size, const char *value, const char *source)
{
    SCOPED(buffer) struct buffer path = {0};
    for (size_t i = 0; i < size; i++) {
        bool nests = i + 1 < size && name[i] == '_' && name[i + 1] == '_';
        buffer_put(&path, nests ? ":" : name + i, 1);
        i += nests;
    }
    settings_set(settings, buffer_text(&path), value, source);
}

static void add_command_line(struct settings *settings, const struct settings_sources *sources)
{
    const char *given = "the command line", *usual = "the defaults";
    settings_set(settings, "Urls", sources->urls ? sources->urls : "https://localhost:52323",
                 sources->urls ? given : usual);
    settings_set(settings, "Metrics:Endpoints", sources->metric_urls ? sources->metric_urls : "http://localhost:52325",
                 sources->metric_urls ? given : usual);
    settings_set(settings, "Metrics:Enabled", sources->metrics ? "true" : "false", sources->metrics ? usual : given);
    if (sources->diagnostic_port) {
        settings_set(settings, "DiagnosticPort:ConnectionMode", "Listen", given);
        settings_set(settings, "DiagnosticPort:EndpointName", sources->diagnostic_port, given);
    }
}

// A variable such as STORAGE or METRICS is somebody else's.
static bool is_ours(const char *name, const struct setting_spec *sections)
{
    for (const struct setting_spec *section = sections; section->name; section++) {
        size_t size = strlen(section->name);
        bool takes_text = section->kind == SETTING_TEXT || section->flags & SETTING_OR_TEXT;
        if (strncasecmp(name, section->name, size) == 0 &&
            (text_starts_with(name + size, "__") || name[size] == ':' || (name[size] == '=' && takes_text)))
            return true;
    }
    return false;
}

// Without `sections`, every variable with the prefix is meant for us. An empty one, as images set, changes nothing.
static void add_environment(struct settings *settings, const char *prefix, const struct setting_spec *sections)
{
    for (char **variable = environ; *variable; variable++) {
        if (strncasecmp(*variable, prefix, strlen(prefix)) != 0)
            continue;
        const char *name = *variable + strlen(prefix), *equals = strchr(name, '=');
        if (equals && (!sections || (equals[1] && is_ours(name, sections))))
            set_flat(settings, name, (size_t)(equals - name), equals + 1,
                     arena_printf(&settings->arena, "the variable %.*s", (int)(equals - *variable), *variable));
    }
}

static struct error *read_failure(int errnum, const char *path)
{
    return errnum == EFBIG ? error_create(ERROR_INPUT, "%s is larger than 1 MiB", path)
                           : error_errno(ERROR_INPUT, errnum, "cannot read %s", path);
}

// A file in a usual place may be absent, or lie in a home that is not ours.
static struct error *add_file(struct settings *settings, const char *path)
{
    if (!path || access(path, F_OK) < 0)
        return NULL;
    SCOPED(buffer) struct buffer text = {0};
    int errnum = file_read_whole(path, SETTINGS_MAX_BYTES, &text);
    return errnum ? read_failure(errnum, path) : settings_add_json(settings, text.data, text.size, path);
}

static void list_shared(struct interner *names)
{
    error_destroy(file_list_folder(shared_folder(), names));
}

static struct error *add_file_per_key(struct settings *settings)
{
    SCOPED(interner) struct interner names = {0};
    list_shared(&names);
    for (uint32_t id = 1; id < interner_limit(&names); id++) {
        const char *name = interner_text(&names, id);
        const char *path = arena_printf(&settings->arena, "%s/%s", shared_folder(), name);
        struct stat status;
        if (text_starts_with(name, "ignore.") || text_equal(name, SETTINGS_FILE) || stat(path, &status) < 0 ||
            !S_ISREG(status.st_mode))
            continue;
        SCOPED(buffer) struct buffer text = {0};
        int errnum = file_read_whole(path, SETTINGS_MAX_BYTES, &text);
        if (errnum)
            return read_failure(errnum, path);
        while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
            text.size--;
        const char *value = buffer_text(&text);
        set_flat(settings, name, strlen(name), text_starts_with(value, "\xef\xbb\xbf") ? value + 3 : value, path);
    }
    return NULL;
}

struct error *sources_load(const struct settings_sources *sources, const struct setting_spec *sections,
                           const struct messenger *messenger, struct settings **out)
{
    AUTO(settings) struct settings *settings = settings_create();
    AUTO_FREE char *user = user_file();
    AUTO_FREE char *shared = xasprintf("%s/" SETTINGS_FILE, shared_folder());
    add_command_line(settings, sources);
    add_environment(settings, "DOTNET_", sections);
    add_environment(settings, "ASPNETCORE_", sections);
    add_environment(settings, "", sections);
    TRY(add_file(settings, user));
    TRY(add_file(settings, shared));
    TRY(add_file_per_key(settings));
    add_environment(settings, "DOTNETMONITOR_", NULL);
    if (sources->file && access(sources->file, F_OK) < 0)
        messenger_say(messenger, MESSAGE_WARNING, "there is no file %s; it is read once it appears", sources->file);
    TRY(add_file(settings, sources->file));
    if (settings->count >= SETTINGS_MAX_COUNT)
        return error_create(ERROR_INPUT, "there are 20,000 settings or more");
    *out = STEAL(settings);
    return NULL;
}

static uint64_t add_state(uint64_t hash, const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) < 0)
        return map_hash(hash + 1);
    const uint64_t parts[] = {status.st_ino, (uint64_t)status.st_size, (uint64_t)status.st_ctim.tv_sec,
                              (uint64_t)status.st_ctim.tv_nsec};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = map_hash(hash ^ parts[i]);
    return hash;
}

uint64_t sources_fingerprint(const struct settings_sources *sources)
{
    AUTO_FREE char *user = user_file();
    uint64_t hash = add_state(add_state(0, user), sources->file);
    SCOPED(interner) struct interner names = {0};
    list_shared(&names);
    for (uint32_t id = 1; id < interner_limit(&names); id++) {
        AUTO_FREE char *path = xasprintf("%s/%s", shared_folder(), interner_text(&names, id));
        hash = file_is_folder(path) ? hash : add_state(hash, path);
    }
    return hash;
}
