#include "monitor/settings/values.h"

#include <errno.h>
#include <math.h>

#include "base/text.h"
#include "base/units.h"

bool value_parse_bool(const char *text, bool *out)
{
    int index = 0;
    bool is_valid = value_parse_choice(text, (const char *const[]){"false", "true", NULL}, false, &index);
    *out = index;
    return is_valid;
}

static bool is_all_read(const char *text, const char *end)
{
    return end > text && !end[strspn(end, " \t\r\n")];
}

bool value_parse_integer(const char *text, int64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoll(text, &end, strpbrk(text, "xX") ? 16 : 10);
    return !errno && is_all_read(text, end);
}

bool value_parse_number(const char *text, double *out)
{
    char *end;
    *out = strtod(text, &end);
    return isfinite(*out) && is_all_read(text, end);
}

bool value_parse_duration(const char *text, int64_t *out_ns)
{
    const int64_t day_ns = 86400 * NS_PER_SECOND;
    int64_t days;
    if (value_parse_integer(text, &days))
        return days >= 0 && !__builtin_mul_overflow(days, day_ns, out_ns);
    AUTO_FREE char *copy = xstrdup(text);
    AUTO(error) struct error *err = duration_parse(text_trim(copy), out_ns);
    return !err;
}

bool value_parse_choice(const char *text, const char *const *choices, bool by_index_too, int *out)
{
    AUTO_FREE char *copy = xstrdup(text);
    const char *word = text_trim(copy);
    int64_t index;
    by_index_too = by_index_too && value_parse_integer(word, &index);
    for (int i = 0; choices[i]; i++) {
        if (text_same(choices[i], word) || (by_index_too && index == i)) {
            *out = i;
            return true;
        }
    }
    return false;
}
