#include "base/pattern.h"

#include <ctype.h>
#include <regex.h>

#include "base/buffer.h"

enum { LONGEST_SOURCE = 4096 };

struct pattern {
    regex_t compiled;
    char *source;
};

// As in [[:alpha:]_].
static bool closes_class(const char *members, const char *bracket)
{
    const char *name = bracket - 1;
    while (name > members && isalpha((unsigned char)name[-1]))
        name--;
    return bracket[-1] == ':' && name >= members + 2 && name[-1] == ':' && name[-2] == '[';
}

// `\d` is the one escape of .NET's that people type and POSIX lacks.
static int compile(regex_t *compiled, const char *source, size_t size)
{
    SCOPED(buffer) struct buffer posix = {0};
    const char *members = NULL; // of the bracket that is open
    for (const char *at = source, *end = source + size; at < end; at++) {
        if (at + 1 < end && at[0] == '\\' && at[1] == 'd') {
            buffer_puts(&posix, members ? "0-9" : "[0-9]");
            at++;
            continue;
        }
        buffer_put_char(&posix, *at);
        if (*at == '\\' && at + 1 < end && (!members || at[1] == '\\'))
            buffer_put_char(&posix, *++at);
        else if (*at == '[' && !members)
            members = at + 1 + (at[1] == '^');
        else if (*at == ']' && members && at > members && !closes_class(members, at))
            members = NULL;
    }
    return regcomp(compiled, buffer_text(&posix), REG_EXTENDED | REG_ICASE | REG_NOSUB);
}

// regcomp does not say where. The trouble begins behind the longest start that is sound.
static size_t sound_length(const char *source)
{
    size_t size = strlen(source) - 1;
    regex_t compiled;
    while (size && compile(&compiled, source, size) != 0)
        size--;
    if (size)
        regfree(&compiled);
    return size;
}

struct error *pattern_create(const char *source, struct pattern **out)
{
    if (!*source || strlen(source) > LONGEST_SOURCE)
        return error_create(ERROR_INPUT, "a pattern has from 1 to %d characters", LONGEST_SOURCE);
    AUTO_FREE struct pattern *pattern = NEW(struct pattern);
    int status = compile(&pattern->compiled, source, strlen(source));
    if (status == 0) {
        pattern->source = xstrdup(source);
        *out = STEAL(pattern);
        return NULL;
    }
    char why[100];
    regerror(status, &pattern->compiled, why, sizeof why);
    why[0] = (char)tolower((unsigned char)why[0]);
    size_t sound = sound_length(source);
    return error_hint(error_create(ERROR_INPUT, "%s at character %zu of the pattern: %.*s <here> %s", why, sound + 1,
                                   (int)sound, source, source + sound),
                      "it is a regular expression, so put a backslash before a plain ( [ { * + ? or |");
}

void pattern_destroy(struct pattern *pattern)
{
    if (!pattern)
        return;
    regfree(&pattern->compiled);
    free(pattern->source);
    free(pattern);
}

bool pattern_matches(const struct pattern *pattern, const char *text)
{
    return regexec(&pattern->compiled, text, 0, NULL, 0) == 0;
}

const char *pattern_source(const struct pattern *pattern)
{
    return pattern->source;
}
