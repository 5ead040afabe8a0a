#include "monitor/settings/settings.h"

#include <strings.h>

#include "monitor/settings/values.h"

struct settings *settings_create(void)
{
    struct settings *settings = NEW(struct settings);
    settings->root = ARENA_NEW(&settings->arena, struct setting, 1);
    settings->root->key = "";
    return settings;
}

void settings_destroy(struct settings *settings)
{
    if (settings)
        arena_deinit(&settings->arena);
    free(settings);
}

static struct setting *find_child(const struct setting *section, const char *key, size_t size)
{
    setting_each (child, section)
        if (strncasecmp(child->key, key, size) == 0 && !child->key[size])
            return child;
    return NULL;
}

// Numbers come first, in their order, and other keys as they were given.
static unsigned long rank(const char *key)
{
    return *key && !key[strspn(key, "0123456789")] ? strtoul(key, NULL, 10) : ~0UL;
}

static struct setting *add_child(struct settings *settings, struct setting *section, const char *key, size_t size,
                                 const char *source)
{
    size_t depth = 0;
    for (const struct setting *above = section; above; above = above->parent)
        depth++;
    if (depth > SETTINGS_MAX_DEPTH || settings->count >= SETTINGS_MAX_COUNT)
        return NULL;
    settings->count++;
    struct setting *child = ARENA_NEW(&settings->arena, struct setting, 1), **link = &section->children;
    *child = (struct setting){arena_copy(&settings->arena, key, size), NULL, source, section};
    for (unsigned long own = rank(child->key); *link && rank((*link)->key) <= own;)
        link = &(*link)->next;
    child->next = *link;
    return *link = child;
}

struct setting *settings_at(struct settings *settings, struct setting *under, const char *path, const char *source)
{
    for (size_t size; under; path += size + 1) {
        size = strcspn(path, ":");
        struct setting *child = find_child(under, path, size);
        under = child ? child : add_child(settings, under, path, size, source);
        if (!path[size])
            break;
    }
    return under;
}

void settings_set(struct settings *settings, const char *path, const char *value, const char *source)
{
    struct setting *setting = settings_at(settings, settings->root, path, source);
    if (setting) {
        setting->value = arena_strdup(&settings->arena, value);
        setting->source = source;
    }
}

void settings_copy(struct settings *settings, struct setting *to, const struct setting *from)
{
    if (!to || !from)
        return;
    if (from->value) {
        to->value = arena_strdup(&settings->arena, from->value);
        to->source = from->source ? arena_strdup(&settings->arena, from->source) : NULL;
    }
    setting_each (child, from)
        settings_copy(settings, settings_at(settings, to, child->key, to->source), child);
}

static bool holds_value(const struct setting *setting)
{
    setting_each (child, setting)
        if (holds_value(child))
            return true;
    return setting->value && *setting->value;
}

struct setting *setting_first(const struct setting *section)
{
    return section ? section->children : NULL;
}

struct setting *setting_find(const struct setting *under, const char *path)
{
    while (under && *path) {
        size_t size = strcspn(path, ":");
        under = find_child(under, path, size);
        path += size + (path[size] == ':');
    }
    return under && holds_value(under) ? (struct setting *)under : NULL;
}

const char *setting_text(const struct setting *under, const char *path, const char *otherwise)
{
    const struct setting *setting = setting_find(under, path);
    return setting && setting->value && *setting->value ? setting->value : otherwise;
}

bool setting_bool(const struct setting *under, const char *path, bool otherwise)
{
    bool value;
    return value_parse_bool(setting_text(under, path, ""), &value) ? value : otherwise;
}

int64_t setting_integer(const struct setting *under, const char *path, int64_t otherwise)
{
    int64_t value;
    return value_parse_integer(setting_text(under, path, ""), &value) ? value : otherwise;
}

double setting_number(const struct setting *under, const char *path, double otherwise)
{
    double value;
    return value_parse_number(setting_text(under, path, ""), &value) ? value : otherwise;
}

int64_t setting_duration_ns(const struct setting *under, const char *path, int64_t otherwise)
{
    int64_t value;
    return value_parse_duration(setting_text(under, path, ""), &value) ? value : otherwise;
}

int setting_choice(const struct setting *under, const char *path, const char *const *choices, int otherwise)
{
    int index;
    return value_parse_choice(setting_text(under, path, ""), choices, true, &index) ? index : otherwise;
}

static void put_path(const struct setting *setting, struct buffer *out)
{
    if (setting->parent && setting->parent->parent) {
        put_path(setting->parent, out);
        buffer_put_char(out, ':');
    }
    buffer_puts(out, setting->key);
}

// "Egress:S3Storage:prod". The caller frees it.
static char *setting_path(const struct setting *setting)
{
    struct buffer path = {0};
    put_path(setting, &path);
    return buffer_detach(&path);
}

struct error *setting_error(const struct setting *setting, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *cause = xvasprintf(format, arguments);
    va_end(arguments);
    AUTO_FREE char *path = setting_path(setting);
    if (!setting->parent)
        return error_create(ERROR_INPUT, "%s", cause);
    if (!setting->source)
        return error_create(ERROR_INPUT, "%s: %s", path, cause);
    return error_create(ERROR_INPUT, "%s (from %s): %s", path, setting->source, cause);
}

struct error *setting_blame(const struct setting *setting, struct error *cause)
{
    if (!cause)
        return NULL;
    AUTO_FREE char *path = setting_path(setting);
    cause = setting->source ? error_wrap(cause, "%s (from %s)", path, setting->source) : error_wrap(cause, "%s", path);
    if (cause->kind != ERROR_UNSUPPORTED)
        cause->kind = ERROR_INPUT;
    return cause;
}

void setting_put_json(const struct setting *setting, struct json *json)
{
    if (setting && setting->value && !setting->children) {
        json_string(json, setting->value);
        return;
    }
    json_open(json, '{');
    setting_each (child, setting) {
        json_key(json, child->key);
        setting_put_json(child, json);
    }
    json_close(json, '}');
}
