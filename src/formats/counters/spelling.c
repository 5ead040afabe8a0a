#include "formats/counters/spelling.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"

enum { NO_BREAK_SPACE = 0xa0, NARROW_SPACE = 0x202f, THIN_SPACE = 0x2009, APOSTROPHE = 0x2019, MINUS = 0x2212 };
enum { LONGEST = 96, SECONDS_PER_DAY = 86400 };

// In ASCII, without blanks around it. False if it is too long to be a number or a time.
static bool simplify(const char *text, char out[static LONGEST], const char **out_start)
{
    size_t size = 0;
    for (const char *end = text + strlen(text); text < end && size + 1 < LONGEST;) {
        uint32_t c = text_next(&text, end);
        bool is_space = c == NO_BREAK_SPACE || c == NARROW_SPACE || c == THIN_SPACE;
        out[size++] = (char)(is_space ? ' ' : c == APOSTROPHE ? '\'' : c == MINUS ? '-' : c < 0x80 ? c : '?');
    }
    out[size] = 0;
    *out_start = text_trim(out);
    return !*text;
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

// Copies the digits before the decimal sign, without what groups them. Returns the rest, or NULL.
static const char *take_whole_part(const char *at, char grouper, char **to)
{
    size_t digits = count_digits(at);
    bool may_group = digits && digits <= 3 && *at != '0';
    for (;;) {
        *to = mempcpy(*to, at, digits);
        at += digits;
        if (*at != grouper && *at != ' ' && *at != '\'')
            return at;
        digits = count_digits(++at);
        if (!may_group || digits != 3)
            return NULL;
    }
}

bool spelled_number(const char *text, enum number_style style, double *out)
{
    char simple[LONGEST], plain[LONGEST], *to = plain, *end;
    const char *at;
    if (text_equal(text, "\u221e") || text_equal(text, "-\u221e"))
        text = *text == '-' ? "-inf" : "inf";
    if (!simplify(text, simple, &at))
        return false;
    at += *at == '\''; // by which a cell is kept as text
    if (*at == '-' || *at == '+')
        *to++ = *at++;
    if (!(at = take_whole_part(at, style == DECIMAL_POINT ? ',' : '.', &to)))
        return false;
    if (*at == (style == DECIMAL_POINT ? '.' : ',')) {
        *to++ = '.';
        at++;
    }
    if (strpbrk(at, ".,xX"))
        return false;
    memcpy(to, at, strlen(at) + 1);
    *out = strtod(plain, &end);
    return end > plain && !*end;
}

// The numbers of a time, in their order, and what stands between them.
struct pieces {
    struct {
        int value, digits;
        char after;
        int64_t fraction_ns; // what it would be worth behind a decimal sign
    } numbers[10];
    int count;
    int month;    // 1 to 12, if it has a name
    int half_day; // 1 for AM, 2 for PM
    bool has_zone;
    int zone_seconds; // east of Greenwich
};

static void take_word(const char *word, size_t size, struct pieces *out)
{
    static const char months[][4] = {"jan", "feb", "mar", "apr", "may", "jun",
                                     "jul", "aug", "sep", "oct", "nov", "dec"};
    for (int i = 0; i < 12 && size >= 3; i++)
        if (strncasecmp(word, months[i], 3) == 0)
            out->month = i + 1;
    if (size == 2 && tolower(word[1]) == 'm')
        out->half_day = tolower(*word) == 'a' ? 1 : tolower(*word) == 'p' ? 2 : 0;
    out->has_zone |=
        (size == 1 && *word == 'Z') || (size == 3 && (!strncmp(word, "UTC", 3) || !strncmp(word, "GMT", 3)));
}

// +01:00, -0800 or +01.
static void take_zone(const char *at, struct pieces *out)
{
    char *rest;
    long hours = strtol(at + 1, &rest, 10) % 10000, minutes = *rest == ':' ? strtol(rest + 1, NULL, 10) % 100 : 0;
    if (rest - at > 3) {
        minutes = hours % 100;
        hours /= 100;
    }
    out->has_zone = true;
    out->zone_seconds = (int)(hours * 3600 + minutes * 60) * (*at == '-' ? -1 : 1);
}

static const char *take_number(const char *at, struct pieces *out)
{
    int digits = (int)count_digits(at), value = 0;
    int64_t fraction_ns = 0;
    for (int i = 0; i < 9; i++) {
        value = i < digits ? value * 10 + at[i] - '0' : value;
        fraction_ns = fraction_ns * 10 + (i < digits ? at[i] - '0' : 0);
    }
    out->numbers[out->count++] = (__typeof__(*out->numbers)){value, digits, at[digits], fraction_ns};
    return at + digits;
}

static void split_time(const char *at, struct pieces *out)
{
    for (bool has_clock = false; *at && out->count < (int)COUNT_OF(out->numbers);) {
        size_t letters = 0;
        while (isalpha((unsigned char)at[letters]))
            letters++;
        has_clock |= *at == ':';
        if (has_clock && (*at == '+' || *at == '-') && isdigit((unsigned char)at[1])) {
            take_zone(at, out);
            return;
        }
        if (letters)
            take_word(at, letters, out);
        at = isdigit((unsigned char)*at) ? take_number(at, out) : at + MAX_OF(letters, 1);
    }
}

static bool to_unix_ns(struct tm time, const struct pieces *pieces, int64_t fraction_ns, int64_t *out)
{
    if (time.tm_mon < 0 || time.tm_mon > 11 || time.tm_year < 0 || time.tm_year > 300 || time.tm_mday > 31)
        return false;
    struct tm checked = time;
    time.tm_isdst = -1;
    time_t utc = timegm(&checked), seconds = pieces->has_zone ? utc - pieces->zone_seconds : 0;
    if (checked.tm_mday != time.tm_mday)
        return false;
    *out = (pieces->has_zone ? seconds : mktime(&time)) * NS_PER_SECOND + fraction_ns;
    return true;
}

static void place_date(const struct pieces *pieces, enum date_order order, struct tm *time)
{
    int a = pieces->numbers[0].value, b = pieces->numbers[1].value, c = pieces->numbers[2].value;
    bool is_year_first = pieces->numbers[0].digits > 2;
    bool is_day_first = order == DAY_FIRST || pieces->numbers[0].after == '.';
    int year = is_year_first ? a : pieces->month ? b : c;
    time->tm_year = year < 100 ? year + 100 : year - 1900;
    time->tm_mon = (pieces->month ? pieces->month : is_year_first || is_day_first ? b : a) - 1;
    time->tm_mday = pieces->month ? (is_year_first ? b : a) : is_year_first ? c : is_day_first ? a : b;
}

// From the number `first` on. A spreadsheet shows a time with a fraction as minutes and seconds: 28:52.1.
static bool place_clock(const struct pieces *pieces, int first, struct tm *time, int64_t *out_fraction_ns)
{
    int *fields[] = {&time->tm_hour, &time->tm_min, &time->tm_sec};
    int count = pieces->count - first, field = !first && count == 3 && strchr(".,", pieces->numbers[1].after);
    for (int i = first; i < pieces->count && field <= 3; i++, field++) {
        if (field == 3)
            *out_fraction_ns = pieces->numbers[i].fraction_ns;
        else
            *fields[field] = pieces->numbers[i].value;
    }
    if (pieces->half_day && time->tm_hour <= 12)
        time->tm_hour = time->tm_hour % 12 + (pieces->half_day == 2 ? 12 : 0);
    return count >= 0 && count <= 4 && time->tm_hour < 24 && time->tm_min < 60 && time->tm_sec <= 60;
}

// A spreadsheet counts local days from the end of 1899. Larger numbers are Unix seconds or milliseconds.
static struct spelled_time from_number(double number)
{
    enum { DAYS_BEFORE_1970 = 25569 };
    int64_t ns = 0;
    bool is_days = number > DAYS_BEFORE_1970 && number < 100000, is_valid = is_days || (number > 1e9 && number < 9e12);
    if (is_days) {
        int64_t ms = llround((number - DAYS_BEFORE_1970) * SECONDS_PER_DAY * 1000);
        struct tm time;
        gmtime_r(&(time_t){ms / 1000}, &time);
        is_valid = to_unix_ns(time, &(struct pieces){0}, ms % 1000 * NS_PER_MS, &ns);
    } else if (is_valid) {
        ns = llround(number < 9e9 ? number * 1000 : number) * NS_PER_MS;
    }
    return (struct spelled_time){{is_valid, is_valid}, {ns, ns}, true, true};
}

struct spelled_time spelled_time(const char *text)
{
    char simple[LONGEST];
    double number;
    struct pieces pieces = {0};
    struct spelled_time result = {0};
    if (!simplify(text, simple, &text))
        return result;
    if (!strchr(text, ':') &&
        (spelled_number(text, DECIMAL_POINT, &number) || spelled_number(text, DECIMAL_COMMA, &number)))
        return from_number(number);
    split_time(text, &pieces);
    result.has_date = pieces.numbers[0].after != ':';
    int first = !result.has_date ? 0 : pieces.month ? 2 : 3;
    result.has_seconds = pieces.count - first >= 3;
    for (enum date_order order = 0; order < DATE_ORDERS && pieces.count >= 2; order++) {
        struct tm time = {.tm_year = 70, .tm_mday = 2};
        int64_t fraction_ns = 0;
        if (result.has_date)
            place_date(&pieces, order, &time);
        result.is_valid[order] = place_clock(&pieces, first, &time, &fraction_ns) &&
                                 to_unix_ns(time, &pieces, fraction_ns, &result.unix_ns[order]);
    }
    return result;
}
