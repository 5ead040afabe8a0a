#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

#define MINUTE 60e9
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LARGEST 4e18 // leaves room to add two in an int64_t

struct unit {
    const char *name;
    double worth;
};

// Digits with an optional fraction: no sign, exponent or hexadecimal, which strtod would take.
static bool take_number(const char **at, double *out)
{
    const char *end = *at + strspn(*at, "0123456789");
    size_t digits = (size_t)(end - *at);
    if (*end == '.') {
        size_t fraction = strspn(end + 1, "0123456789");
        digits += fraction;
        end += 1 + fraction;
    }
    AUTO_FREE char *number = xstrndup(*at, (size_t)(end - *at));
    *out = strtod(number, NULL);
    *at = end;
    return digits > 0;
}

// A number and one of `units`, which ends in an entry without a name.
static bool take_quantity(const char **at, const struct unit *units, double *out)
{
    if (!take_number(at, out))
        return false;
    *at += strspn(*at, " ");
    size_t size = strcspn(*at, "0123456789. ");
    AUTO_FREE char *name = xstrndup(*at, size);
    *at += size + strspn(*at + size, " ");
    for (; units->name; units++) {
        if (text_same(units->name, name)) {
            *out *= units->worth;
            return true;
        }
    }
    return false;
}

static size_t count_colons(const char *text)
{
    size_t colons = 0;
    for (; *text; text++)
        colons += *text == ':';
    return colons;
}

static bool parse_clock(const char *text, double *out_ns)
{
    static const double worth[] = {DAY, HOUR, MINUTE, 1e9};
    size_t colons = count_colons(text);
    bool dotted_days = strcspn(text, ".") < strcspn(text, ":");
    if (colons + dotted_days > 3)
        return false;
    size_t field = colons == 3 || dotted_days ? 0 : 1;
    for (*out_ns = 0; field < COUNT_OF(worth); field++) {
        size_t size = field == 3 ? strlen(text) : strspn(text, "0123456789");
        AUTO_FREE char *digits = xstrndup(text, size);
        const char *at = digits;
        double value;
        if (!take_number(&at, &value) || *at)
            return false;
        *out_ns += value * worth[field];
        if (!text[size])
            return true;
        if (text[size] != (field == 0 && dotted_days ? '.' : ':'))
            return false;
        text += size + 1;
    }
    return false;
}

static bool parse_with_units(const char *text, double *out_ns)
{
    static const struct unit units[] = {{"ns", 1},     {"us", 1e3},     {"ms", 1e6}, {"s", 1e9}, {"sec", 1e9},
                                        {"m", MINUTE}, {"min", MINUTE}, {"h", HOUR}, {"d", DAY}, {0}};
    const char *at = text;
    if (take_number(&at, out_ns) && !*at) {
        *out_ns *= 1e9;
        return true;
    }
    *out_ns = 0;
    do {
        double part;
        if (!take_quantity(&text, units, &part))
            return false;
        *out_ns += part;
    } while (*text);
    return true;
}

struct error *duration_parse(const char *text, int64_t *out_ns)
{
    double ns;
    if (!(strchr(text, ':') ? parse_clock(text, &ns) : parse_with_units(text, &ns)))
        return error_hint(error_create(ERROR_INPUT, "'%s' is not a duration", text),
                          "write it like 30s, 500ms, 1h30m, 00:02:00 (hh:mm:ss) or 00:00:00:30 (dd:hh:mm:ss)");
    if (ns > LARGEST)
        return error_hint(error_create(ERROR_INPUT, "the duration '%s' is too long", text), "stay under 100 years");
    *out_ns = llround(ns);
    return NULL;
}

bool duration_is_surprising(const char *text)
{
    return count_colons(text) == 1;
}

struct error *size_parse(const char *text, int64_t *out_bytes)
{
    static const struct unit units[] = {{"", 1},     {"b", 1},    {"k", KIB},   {"ki", KIB},  {"kib", KIB},
                                        {"kb", 1e3}, {"m", MIB},  {"mi", MIB},  {"mib", MIB}, {"mb", 1e6},
                                        {"g", GIB},  {"gi", GIB}, {"gib", GIB}, {"gb", 1e9},  {0}};
    const char *at = text;
    double bytes;
    if (!take_quantity(&at, units, &bytes) || *at || bytes > LARGEST)
        return error_hint(error_create(ERROR_INPUT, "'%s' is not a size", text), "write it like 85000, 20MB or 1.5GiB");
    *out_bytes = llround(bytes);
    return NULL;
}

PRINTF(1, 2) static struct formatted formatted(const char *format, ...)
{
    struct formatted result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static struct formatted three_digits(double value, const char *unit)
{
    return formatted("%.*f %s", fabs(value) < 9.995 ? 2 : fabs(value) < 99.95 ? 1 : 0, value, unit);
}

struct formatted format_duration(int64_t ns)
{
    double size = fabs((double)ns);
    if (size < 1000)
        return formatted("%" PRId64 " %s", ns, ns ? "ns" : "ms");
    if (size < 999.5e3)
        return three_digits((double)ns / 1e3, "us");
    if (size < 999.5e6)
        return three_digits((double)ns / 1e6, "ms");
    if (size < 2 * MINUTE)
        return three_digits((double)ns / 1e9, "s");
    long long seconds = llround(size / 1e9);
    const char *sign = ns < 0 ? "-" : "";
    if (seconds < 3600)
        return formatted("%s%lld min %lld s", sign, seconds / 60, seconds % 60);
    return formatted("%s%lld h %lld min", sign, seconds / 3600, seconds / 60 % 60);
}

struct formatted format_period(int64_t ns)
{
    long long seconds = ns / NS_PER_SECOND;
    if (ns % NS_PER_SECOND)
        return format_duration(ns);
    if (seconds <= 60 || seconds % 60)
        return formatted("%lld s", seconds);
    return seconds % 3600 ? formatted("%lld min", seconds / 60) : formatted("%lld h", seconds / 3600);
}

struct formatted format_size(int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    return unit ? three_digits(value, units[unit]) : formatted("%" PRId64 " B", bytes);
}

struct formatted format_count(int64_t count)
{
    struct formatted plain = formatted("%" PRId64, count), result;
    char *to = result.text;
    for (size_t i = 0, size = strlen(plain.text); i < size; i++) {
        if (i > (count < 0) && (size - i) % 3 == 0)
            *to++ = ',';
        *to++ = plain.text[i];
    }
    *to = '\0';
    return result;
}

struct formatted format_utc(int64_t unix_ns)
{
    int64_t ms = unix_ns / NS_PER_MS;
    time_t seconds = ms / 1000 - (ms % 1000 < 0);
    struct tm t = {0};
    gmtime_r(&seconds, &t);
    return formatted("%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", t.tm_year + 1900, t.tm_mon + 1, t.tm_mday, t.tm_hour,
                     t.tm_min, t.tm_sec, (int)(ms - seconds * 1000));
}

static int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int64_t clock_monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

int64_t clock_unix_ns(void)
{
    return clock_ns(CLOCK_REALTIME);
}
