#include "monitor/processes/filter.h"

#include "base/text.h"
#include "monitor/settings/values.h"

enum key { KEY_PID, KEY_NAME, KEY_COMMAND, KEY_ASSEMBLY };
static const char *const keys[] = {"ProcessId", "ProcessName", "CommandLine", "ManagedEntryPointAssemblyName", NULL};
static const char *const match_types[] = {"Exact", "Contains", NULL};

const struct setting_spec filter_settings[] = {
    {"Key", SETTING_CHOICE, SETTING_NUMBERED, .choices = keys},
    {"Value", SETTING_TEXT},
    {"MatchType", SETTING_CHOICE, SETTING_NUMBERED, .choices = match_types},
    {"ProcessId", SETTING_TEXT},
    {"ProcessName", SETTING_TEXT},
    {"CommandLine", SETTING_TEXT},
    {"ManagedEntryPointAssemblyName", SETTING_TEXT},
    {0},
};

// Returns the value, or NULL.
static const char *read_filter(const struct setting *filter, enum key *out_key)
{
    for (int key = 0; keys[key]; key++) {
        *out_key = (enum key)key;
        if (setting_text(filter, keys[key], NULL))
            return setting_text(filter, keys[key], NULL);
    }
    *out_key = (enum key)setting_choice(filter, "Key", keys, KEY_PID);
    return setting_text(filter, "Value", NULL);
}

struct error *filter_check(const struct setting *filter)
{
    enum key key;
    const char *value = read_filter(filter, &key);
    if (!value)
        return error_hint(setting_error(filter, "a filter needs something to look for"),
                          "give it Key and Value, or one of ProcessName, ProcessId, CommandLine and "
                          "ManagedEntryPointAssemblyName");
    if (key == KEY_PID && !value_parse_integer(value, &(int64_t){0}))
        return error_hint(setting_error(filter, "'%s' is not a process id", value),
                          "for a name, set Key to ProcessName");
    return NULL;
}

static bool text_matches(const char *text, const char *value, bool is_part)
{
    return text && (is_part ? strcasestr(text, value) != NULL : text_same(text, value));
}

bool filter_matches(const struct setting *filter, const struct subject *subject)
{
    const struct subject_identity *id = &subject->id;
    enum key key;
    const char *value = read_filter(filter, &key);
    bool is_part = setting_choice(filter, "MatchType", match_types, 0);
    int64_t pid;
    if (!value)
        return false;
    if (key == KEY_PID)
        return value_parse_integer(value, &pid) && pid == id->pid;
    if (key == KEY_NAME)
        return text_matches(id->name, value, is_part) || text_matches(id->app, value, is_part);
    if (key == KEY_ASSEMBLY)
        return text_matches(id->assembly, value, is_part);
    // A runtime that waits at its start may not tell its arguments yet.
    return text_matches(id->command, value, is_part) || text_matches(subject->runtime.process.command, value, is_part);
}

bool filters_match(const struct setting *filters, const struct subject *subject)
{
    setting_each (filter, filters)
        if (!filter_matches(filter, subject))
            return false;
    return true;
}
