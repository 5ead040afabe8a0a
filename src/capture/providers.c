#include "capture/providers.h"

#include <ctype.h>
#include <errno.h>

#include "base/array.h"
#include "base/text.h"

#define PROVIDER_HINT \
    "write Name[:KEYWORDS[:LEVEL[:key=value;key=value]]], as in Microsoft-Windows-DotNETRuntime:0x4000:4"

static const struct {
    const char *name;
    uint64_t bit;
} runtime_keywords[] = {
    {"gc", 0x1},
    {"gchandle", 0x2},
    {"assemblyloader", 0x4},
    {"fusion", 0x4},
    {"loader", 0x8},
    {"jit", 0x10},
    {"ngen", 0x20},
    {"startenumeration", 0x40},
    {"endenumeration", 0x80},
    {"security", 0x400},
    {"appdomainresourcemanagement", 0x800},
    {"jittracing", 0x1000},
    {"interop", 0x2000},
    {"contention", 0x4000},
    {"exception", 0x8000},
    {"threading", 0x10000},
    {"jittedmethodiltonativemap", 0x20000},
    {"overrideandsuppressngenevents", 0x40000},
    {"type", 0x80000},
    {"gcheapdump", 0x100000},
    {"gcsampledobjectallocationhigh", 0x200000},
    {"gcheapsurvivalandmovement", 0x400000},
    {"gcheapcollect", 0x800000},
    {"managedheapcollect", 0x800000},
    {"managedheadcollect", 0x800000}, // as dotnet-trace spells it
    {"gcheapandtypenames", 0x1000000},
    {"gcsampledobjectallocationlow", 0x2000000},
    {"perftrack", 0x20000000},
    {"stack", 0x40000000},
    {"threadtransfer", 0x80000000},
    {"debugger", 0x100000000},
    {"monitoring", 0x200000000},
    {"codesymbols", 0x400000000},
    {"eventsource", 0x800000000},
    {"compilation", 0x1000000000},
    {"compilationdiagnostic", 0x2000000000},
    {"methoddiagnostic", 0x4000000000},
    {"typediagnostic", 0x8000000000},
    {"jitinstrumentationdata", 0x10000000000},
    {"profiler", 0x20000000000},
    {"waithandle", 0x40000000000},
    {"allocationsampling", 0x80000000000},
};

struct provider *providers_find(const struct provider_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_same(list->items[i].name, name))
            return &list->items[i];
    return NULL;
}

// Whether `arguments` ask for all that `others` do: they are the same, or their quoted list of lines goes on.
static bool includes(const char *arguments, const char *others)
{
    if (!arguments || !others)
        return !others;
    return text_ends_with(others, "\n\"") ? strncmp(arguments, others, strlen(others) - 1) == 0
                                          : text_equal(arguments, others);
}

struct error *providers_add(struct provider_list *list, struct provider provider)
{
    struct provider *entry = providers_find(list, provider.name);
    if (!entry) {
        *array_push(list) = provider;
        return NULL;
    }
    if (includes(provider.arguments, entry->arguments))
        entry->arguments = provider.arguments;
    else if (!includes(entry->arguments, provider.arguments))
        return error_hint(error_create(ERROR_INPUT, "%s is given two different sets of arguments", entry->name),
                          "name it once, with all of them, and without a profile that sets its own");
    entry->keywords |= provider.keywords;
    entry->level = entry->level && provider.level ? MAX_OF(entry->level, provider.level) : LEVEL_ALWAYS;
    return NULL;
}

// As strsep, but it passes over double quotes and trims blanks. After the last piece it gives "".
static char *cut(char **rest, char separator)
{
    char *start = *rest + strspn(*rest, " \t"), *end = start;
    for (bool quoted = false; *end && (quoted || *end != separator); end++)
        quoted ^= *end == '"';
    *rest = end + (*end != 0);
    while (end > start && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = 0;
    return start;
}

static struct error *parse_keyword_name(const char *name, uint64_t *keywords)
{
    struct suggestion near = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(runtime_keywords); i++) {
        if (text_same(runtime_keywords[i].name, name)) {
            *keywords |= runtime_keywords[i].bit;
            return NULL;
        }
        suggestion_offer(&near, runtime_keywords[i].name);
    }
    struct error *err = error_create(ERROR_INPUT, "the runtime has no keyword '%s'", name);
    return near.best ? error_hint(err, "did you mean %s?", near.best)
                     : error_hint(err, "join names with +, as in gc+contention+exception+threading+jit+loader");
}

struct error *providers_parse_keywords(const char *text, uint64_t *out)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    *out = 0;
    do
        TRY(parse_keyword_name(cut(&rest, '+'), out));
    while (*rest);
    return NULL;
}

struct error *providers_parse_level(const char *text, enum level *out)
{
    static const char *const names[] = {"logalways", "critical", "error", "warning", "informational", "verbose"};
    if (*text && !text[strspn(text, "0123456789")]) {
        unsigned long number = strtoul(text, NULL, 10);
        *out = (enum level)MIN_OF(number, LEVEL_VERBOSE);
        return NULL;
    }
    for (*out = LEVEL_ALWAYS; *out < COUNT_OF(names); ++*out)
        if (text_same(names[*out], text))
            return NULL;
    return error_hint(error_create(ERROR_INPUT, "'%s' is not a level", text),
                      "give 0 to 5, or logalways, critical, error, warning, informational or verbose");
}

static struct error *parse_mask(const char *text, uint64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 16);
    if (*text && (*end || errno || !isxdigit((unsigned char)*text)))
        return error_hint(error_create(ERROR_INPUT, "'%s' is not a hexadecimal mask of 64 bits", text), PROVIDER_HINT);
    return NULL;
}

static void expand_escapes(char *text)
{
    static const char letters[] = "nrt\\", meanings[] = "\n\r\t\\";
    char *out = text;
    for (; *text; text++) {
        const char *letter = *text == '\\' && text[1] ? strchr(letters, text[1]) : NULL;
        *out++ = letter ? meanings[letter - letters] : *text;
        text += letter != NULL;
    }
    *out = 0;
}

static struct error *check_arguments(const char *text)
{
    size_t quotes = 0;
    for (const char *at = text; *at; at++)
        quotes += *at == '"';
    if (quotes % 2)
        return error_create(ERROR_INPUT, "a double quote is not closed");
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy; *rest;) {
        const char *pair = cut(&rest, ';');
        if (*pair == '=' || !strchr(pair, '='))
            return error_hint(error_create(ERROR_INPUT, "the argument '%s' is not key=value", pair),
                              "put a value that holds ; or , in double quotes, and keep the shell from removing them");
    }
    return NULL;
}

static struct error *parse_provider(char *rest, struct provider *out)
{
    *out = (struct provider){.name = cut(&rest, ':'), .level = LEVEL_INFORMATIONAL};
    if (!*out->name)
        return error_hint(error_create(ERROR_INPUT, "it has no name"), PROVIDER_HINT);
    TRY(parse_mask(cut(&rest, ':'), &out->keywords));
    const char *level = cut(&rest, ':');
    if (*level)
        TRY(providers_parse_level(level, &out->level));
    expand_escapes(rest);
    out->arguments = *rest ? rest : NULL;
    return check_arguments(rest);
}

struct error *providers_parse(struct provider_list *list, const char *text, struct arena *arena)
{
    char *rest = arena_strdup(arena, text);
    do {
        const char *spelled = cut(&rest, ',');
        struct provider provider;
        TRY(error_wrap(parse_provider(arena_strdup(arena, spelled), &provider), "bad provider '%s'", spelled));
        TRY(providers_add(list, provider));
    } while (*rest);
    return NULL;
}

bool provider_enables(const struct provider *provider, const struct event_type *type)
{
    return text_same(provider->name, type->provider) && (!type->keywords || (type->keywords & provider->keywords)) &&
           type->level <= provider_level(provider);
}
